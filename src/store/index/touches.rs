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

fn keys_of(work: &Work) -> Vec<i64> {
    let files = work.files.iter().flat_map(WorkFile::paths);
    let mut paths: BTreeSet<_> = files.flat_map(|it| it.folders().chain([it.clone()])).collect();
    paths.insert(RepoPath::default());
    paths.iter().map(path_key).chain(work.files.is_empty().then_some(UNLISTED)).collect()
}

/// The rows of `touches` for events that have been folded, until they are written.
#[derive(Default)]
pub(super) struct PendingTouches {
    /// A path's key and an event's `seq`.
    rows: Vec<(i64, i64)>,
    /// The keys of each work so far. While empty tables are filled, no event can be looked up.
    works: HashMap<EventId, Vec<i64>>,
}

impl PendingTouches {
    /// Notes an event that applied.
    pub fn add(&mut self, tables: View<'_>, event: &Event, seq: i64) -> Result<()> {
        if let Some(work) = event.action.work() {
            self.works.insert(event.id.clone(), keys_of(work));
        }
        let keys = self.keys_of_event(tables, event)?;
        self.rows.extend(keys.into_iter().map(|key| (key, seq)));
        Ok(())
    }

    fn keys_of_event(&self, tables: View<'_>, event: &Event) -> Result<Vec<i64>> {
        let subject = match &event.action {
            Action::Submit(_) => &event.id,
            Action::Observe(seen) => &seen.subject,
            _ => return Ok(Vec::new()),
        };
        match self.works.get(subject) {
            Some(keys) => Ok(keys.clone()),
            None => Ok(tables.work(subject)?.as_ref().map(keys_of).unwrap_or_default()),
        }
    }

    /// Removes the rows after `last_kept` of an event that a rewind is about to delete.
    pub fn forget(&mut self, tables: View<'_>, event: &Event, last_kept: i64) -> Result<()> {
        self.rows.retain(|&(_, seq)| seq <= last_kept);
        for key in self.keys_of_event(tables, event)? {
            tables.run("DELETE FROM touches WHERE path = ? AND seq > ?", [key, last_kept])?;
        }
        Ok(())
    }

    pub fn store(&mut self, tables: View<'_>) -> Result<()> {
        self.rows.sort_unstable();
        for rows in self.rows.chunk_by(|one, next| one.0 == next.0) {
            let before = tables.count_touches(rows[0].0)? as i64;
            for (&(key, seq), number) in rows.iter().zip(before + 1..) {
                tables.run("INSERT OR IGNORE INTO touches VALUES (?, ?, ?)", [key, seq, number])?;
            }
        }
        *self = Self::default();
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
