//! Moving the index to another tip, at a cost in proportion to the distance moved.
//!
//! A commit's fold order is its first parent's, then whatever its other parents add, then itself.
//! So two tips have the same order up to the newest commit that is on both their first-parent
//! lines. The index rewinds to that commit and folds forward from it.
//!
//! Say that this clone wrote X while another pushed Y. A sync writes the merge M, whose first
//! parent is Y because Y was published first:
//!
//! ```text
//! A ─ B ─ Y ─ M        before, at X:  A B X
//!      ╲     ╱         after, at M:   A B Y X M
//!       ─ X ─
//! ```
//!
//! The index rewinds to B: it deletes X's events, and folds the cards that they touched again from
//! the events that remain. Then it folds Y, X and M. If X and Y claim the same card, X's claim
//! applied before and does not now.

use std::collections::{BTreeSet, HashSet};

use super::view::first;
use super::{Record, View, Writer};
use crate::error::Result;
use crate::git::{Oid, OidSet, Repo};
use crate::model::message::{self, Malformed, Trailers};
use crate::model::{Event, fold};
use crate::store::log::{LogReader, fold_order_until, read_commit};

/// The indexes on ids. Ids are random, so making these by sorting a full table is much quicker than
/// keeping them in order while it fills.
pub(super) const ID_INDEXES: &str = "
    CREATE UNIQUE INDEX commits_by_sha ON commits(sha);
    CREATE UNIQUE INDEX events_by_id ON events(id);
    CREATE INDEX events_of_card ON events(card, seq, is_note);";
const DROP_ID_INDEXES: &str =
    "DROP INDEX commits_by_sha; DROP INDEX events_by_id; DROP INDEX events_of_card;";

/// A commit that is about to be folded.
struct NewCommit {
    id: Oid,
    is_first_parent: bool,
    message: Vec<u8>,
}

struct Decoded {
    commit: NewCommit,
    /// One for each event line of the message.
    events: Vec<Result<Event, Malformed>>,
}

impl From<NewCommit> for Decoded {
    fn from(commit: NewCommit) -> Self {
        let events = message::event_lines(&commit.message).map(message::decode).collect();
        Self { commit, events }
    }
}

/// How a replay changed the log.
pub struct Replayed {
    /// The place of the last event that the rewind left alone.
    last_kept: i64,
    /// The events after it, as they were before.
    undone: Vec<Record>,
}

impl Replayed {
    /// The events that applied before and do not now, or the reverse.
    pub fn changed(&self, view: &View<'_>) -> Result<Vec<Record>> {
        let mut changed = Vec::new();
        for before in &self.undone {
            let now = view.event(&before.event.id)?;
            changed.extend(now.filter(|now| now.applied != before.applied));
        }
        Ok(changed)
    }

    /// The events that the log did not have before.
    pub fn arrived(&self, view: &View<'_>) -> Result<Vec<Record>> {
        let known: HashSet<_> = self.undone.iter().map(|record| &record.event.id).collect();
        let mut records = view.records("seq > ? ORDER BY seq", [self.last_kept])?;
        records.retain(|record| !known.contains(&record.event.id));
        Ok(records)
    }
}

impl Writer<'_> {
    /// Brings the index to `tip`.
    pub fn replay(&mut self, log: &mut LogReader<'_>, tip: Option<Oid>) -> Result<Replayed> {
        if self.tables.tip()? == tip {
            return Ok(Replayed { last_kept: self.seq, undone: Vec::new() });
        }
        let is_empty = self.tables.tip()?.is_none();
        // The new tip's first-parent line, down to the position that it shares with the old one.
        let mut line = Vec::new();
        let mut next = tip;
        let mut shared = 0;
        while let Some(id) = next {
            if !is_empty
                && let Some(position) = self.tables.position(id)?
                && position.is_first_parent
            {
                shared = position.number;
                break;
            }
            line.push(id);
            next = log.get(id)?.parents.first().copied();
        }
        let undone = self.rewind(shared)?;
        let last_kept = self.seq;
        let commits = self.in_order(log, line)?;
        if shared == 0 && commits.len() > 1 {
            self.build(commits)?;
        } else {
            self.fold_all(commits.into_iter().map(Decoded::from))?;
        }
        self.view()?;
        Ok(Replayed { last_kept, undone })
    }

    /// Folds a whole log into empty tables. This is slower than [`Self::replay`], and holds only a
    /// small part of the log and of the cards in memory at a time.
    pub fn fold_sparingly(&mut self, repo: &Repo, tip: Oid) -> Result<()> {
        const BYTES_PER_FLUSH: usize = 1 << 20;
        let mut first_parents = OidSet::default();
        let mut next = Some(tip);
        while let Some(id) = next {
            first_parents.insert(id);
            next = read_commit(repo, id)?.parents.first().copied();
        }
        let mut bytes = 0;
        for id in fold_order_until(repo, tip, |_| Ok(false))? {
            let message = read_commit(repo, id)?.message;
            bytes += message.len();
            let commit = NewCommit { id, is_first_parent: first_parents.contains(&id), message };
            self.fold_all([Decoded::from(commit)].into_iter())?;
            if bytes > BYTES_PER_FLUSH {
                self.view()?;
                bytes = 0;
            }
        }
        self.view().map(drop)
    }

    /// The commits that the index lacks, in fold order. `line` is their first-parent line, newest
    /// first.
    fn in_order(&self, log: &mut LogReader<'_>, line: Vec<Oid>) -> Result<Vec<NewCommit>> {
        let mut commits = Vec::with_capacity(line.len());
        let mut seen = OidSet::default();
        for id in line.into_iter().rev() {
            // Each entry is a commit and the index of its next parent to visit. This commit's first
            // parent is listed already, so the walk begins at the second.
            let mut stack = vec![(id, 1)];
            while let Some((id, next)) = stack.pop() {
                let Some(parent) = log.get(id)?.parents.get(next).copied() else {
                    seen.insert(id);
                    let message = log.take_message(id)?;
                    commits.push(NewCommit { id, is_first_parent: stack.is_empty(), message });
                    continue;
                };
                stack.push((id, next + 1));
                if !seen.contains(&parent) && self.tables.position(parent)?.is_none() {
                    stack.push((parent, 0));
                }
            }
        }
        Ok(commits)
    }

    fn fold_all(&mut self, commits: impl Iterator<Item = Decoded>) -> Result<()> {
        let mut trailers = self.tables.trailers()?;
        for Decoded { commit, events } in commits {
            let NewCommit { id, is_first_parent, message } = commit;
            for (line, event) in message::event_lines(&message).zip(events) {
                self.fold_line(line, event)?;
            }
            trailers = trailers.max(Trailers::parse(&message));
            self.record_commit(id, is_first_parent, trailers, 0)?;
        }
        Ok(())
    }

    /// Folds a whole log into empty tables. Another thread decodes, and the indexes on random ids
    /// are made at the end, by sorting.
    fn build(&mut self, commits: Vec<NewCommit>) -> Result<()> {
        let db = self.tables.db;
        let (sender, receiver) = std::sync::mpsc::sync_channel(256);
        db.execute_batch(DROP_ID_INDEXES)?;
        self.ids_while_building = Some(HashSet::new());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                commits.into_iter().try_for_each(|commit| sender.send(Decoded::from(commit)).ok())
            });
            self.fold_all(receiver.into_iter())
        })?;
        self.ids_while_building = None;
        Ok(db.execute_batch(ID_INDEXES)?)
    }

    /// Forgets the commits after `position`, and returns their events.
    fn rewind(&mut self, position: i64) -> Result<Vec<Record>> {
        let tables = self.tables;
        if tables.run("DELETE FROM commits WHERE pos > ?", [position])? == 0 {
            return Ok(Vec::new());
        }
        self.seq =
            tables.one("SELECT seq FROM commits WHERE pos = ?", [position], first)?.unwrap_or(0);
        let undone = tables.records("seq > ? ORDER BY seq", [self.seq])?;
        for record in undone.iter().filter(|record| record.applied) {
            self.touches.forget(tables, &record.event, self.seq)?;
        }
        tables.run("DELETE FROM events WHERE seq > ?", [self.seq])?;
        tables.forget_texts(self.seq)?;
        let cards: BTreeSet<_> =
            undone.iter().filter_map(|record| record.event.card.as_ref()).collect();
        for id in cards {
            let mut card = None;
            for record in tables.records("card = ? ORDER BY seq", [id.as_str()])? {
                let _ = fold::apply(&mut card, &record.event);
            }
            // The last audit of the card may have relied on an event that is gone.
            tables.dequeue(id, i64::MAX)?;
            if card
                .as_ref()
                .is_some_and(|card| card.subject().is_some() || !card.deliveries.is_empty())
            {
                tables.enqueue(id.as_str(), self.seq)?;
            }
            self.pending_card(id)?.current = card;
        }
        self.view()?;
        Ok(undone)
    }
}
