//! From a file or a folder to the events that submitted or observed a change to it.

use std::collections::{BTreeSet, HashMap};

use super::View;
use super::view::first;
use crate::error::Result;
use crate::model::{Action, Event, EventId, RepoPath, Work, WorkFile};

/// The key of work that changes too many files to list them.
const UNLISTED: i64 = 0;

/// The key in `touches` of a file, or of a folder. The empty path is the top folder.
pub(super) fn path_key(path: &RepoPath) -> i64 {
    super::marks::key_of(blake3::Hasher::new().update(path.as_bytes()))
}

/// The keys of the files that some work changes, and of their folders.
pub(super) fn keys_of(work: &Work) -> Vec<i64> {
    let files = work.files.iter().flat_map(WorkFile::paths);
    let mut paths: BTreeSet<_> = files.flat_map(|it| it.folders().chain([it.clone()])).collect();
    paths.insert(RepoPath::default());
    paths.iter().map(path_key).chain(work.files.is_empty().then_some(UNLISTED)).collect()
}

/// The event that describes the work whose paths `event` is filed under.
fn subject(event: &Event) -> Option<&EventId> {
    match &event.action {
        Action::Submit(_) => Some(&event.id),
        Action::Observe(seen) => Some(&seen.subject),
        _ => None,
    }
}

/// Removes the rows after `last_kept` of an event that a rewind is about to delete.
pub(super) fn forget(tables: View<'_>, event: &Event, last_kept: i64) -> Result<()> {
    let Some(subject) = subject(event) else { return Ok(()) };
    for key in tables.work(subject)?.iter().flat_map(keys_of) {
        tables.run("DELETE FROM touches WHERE path = ? AND seq > ?", [key, last_kept])?;
    }
    Ok(())
}

/// The rows of `touches` for events that have been folded, until they are written.
#[derive(Default)]
pub(super) struct PendingTouches {
    /// A path's key and an event's `seq`.
    rows: Vec<(i64, i64)>,
    /// The keys of recent work, which spares reading its event again when it is observed.
    recent: HashMap<EventId, Vec<i64>>,
}

impl PendingTouches {
    /// Notes an event that applied. `own_keys` are those of the work that it describes, and
    /// `find_work` reads the work of an earlier one.
    pub fn add(
        &mut self,
        event: &Event,
        own_keys: &[i64],
        seq: i64,
        find_work: impl FnOnce(&EventId) -> Result<Option<Work>>,
    ) -> Result<()> {
        if !own_keys.is_empty() {
            self.recent.insert(event.id.clone(), own_keys.to_vec());
        }
        let Some(subject) = subject(event) else { return Ok(()) };
        let keys = match self.recent.get(subject) {
            Some(keys) => keys,
            None => &find_work(subject)?.as_ref().map(keys_of).unwrap_or_default(),
        };
        self.rows.extend(keys.iter().map(|&key| (key, seq)));
        Ok(())
    }

    pub fn forget_recent_work(&mut self) {
        self.recent.clear();
    }

    pub fn store(&mut self, tables: View<'_>) -> Result<()> {
        let mut rows = std::mem::take(&mut self.rows);
        rows.sort_unstable();
        for rows in rows.chunk_by(|one, next| one.0 == next.0) {
            let numbers = tables.count_touches(rows[0].0)? as i64 + 1..;
            let numbered = rows.iter().zip(numbers).map(|(&(key, seq), number)| [key, seq, number]);
            tables.insert_all("touches", &Vec::from_iter(numbered))?;
        }
        Ok(())
    }
}

impl View<'_> {
    pub(super) fn count_touches(&self, key: i64) -> Result<usize> {
        let sql = "SELECT number FROM touches WHERE path = ? ORDER BY seq DESC LIMIT 1";
        Ok(self.one(sql, [key], first::<u32>)?.unwrap_or(0) as usize)
    }

    /// How many events are about work whose files the board does not list.
    pub fn touching_unlisted(&self) -> Result<usize> {
        self.count_touches(UNLISTED)
    }
}
