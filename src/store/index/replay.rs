//! Moving the index to another tip, at a cost that follows the distance moved.
//!
//! A commit's fold order is its first parent's, then whatever its other parents add, then itself.
//! So two tips share the order of the newest commit on both their first-parent lines: the index
//! rewinds to that commit and folds forward from it.

use std::collections::{BTreeSet, HashSet};

use super::view::first;
use super::{Record, Writer};
use crate::error::Result;
use crate::git::{Oid, OidSet};
use crate::model::message::{self, Malformed, Trailers};
use crate::model::{Event, fold};
use crate::store::log::LogReader;

/// The indexes on ids. Ids are random, so making these by sorting a full table is much quicker than
/// keeping them in order while it fills.
pub(super) const ID_INDEXES: &str = "
    CREATE UNIQUE INDEX commits_by_sha ON commits(sha);
    CREATE UNIQUE INDEX events_by_id ON events(id);
    CREATE INDEX events_of_card ON events(card, seq, is_note);";
const DROP_ID_INDEXES: &str =
    "DROP INDEX commits_by_sha; DROP INDEX events_by_id; DROP INDEX events_of_card;";

/// A commit with its events read.
struct Decoded {
    id: Oid,
    spine: bool,
    message: Vec<u8>,
    events: Vec<Result<Event, Malformed>>,
}

impl From<(Oid, bool, Vec<u8>)> for Decoded {
    fn from((id, spine, message): (Oid, bool, Vec<u8>)) -> Self {
        Self {
            id,
            spine,
            events: message::event_lines(&message).map(message::decode).collect(),
            message,
        }
    }
}

impl Writer<'_> {
    /// Returns the events whose outcome changed.
    pub fn replay(&mut self, log: &mut LogReader<'_>, tip: Option<Oid>) -> Result<Vec<Record>> {
        if self.tables.tip()? == tip {
            return Ok(Vec::new());
        }
        let is_empty = self.tables.tip()?.is_none();
        // The new tip's first-parent line, down to the position that it shares with the old one.
        let mut line = Vec::new();
        let mut next = tip;
        let mut shared = 0;
        while let Some(id) = next {
            if !is_empty && let Some((position, true)) = self.tables.position(id)? {
                shared = position;
                break;
            }
            line.push(id);
            next = log.get(id)?.parents.first().copied();
        }
        let undone = self.rewind(shared)?;
        let commits = self.in_order(log, line)?;
        if shared == 0 && commits.len() > 1 {
            self.build(commits)?;
        } else {
            self.fold_all(commits.into_iter().map(Decoded::from))?;
        }
        let view = self.view()?;
        let mut changed = Vec::new();
        for before in undone {
            changed
                .extend(view.event(&before.event.id)?.filter(|now| now.applied != before.applied));
        }
        Ok(changed)
    }

    /// The commits that `line`, newest first, adds to the index: in fold order, each with whether it is on that line.
    fn in_order(
        &self,
        log: &mut LogReader<'_>,
        line: Vec<Oid>,
    ) -> Result<Vec<(Oid, bool, Vec<u8>)>> {
        let mut commits = Vec::with_capacity(line.len());
        let mut seen = OidSet::default();
        for id in line.into_iter().rev() {
            // The first parent is there already, so the walk begins at the second.
            let mut stack = vec![(id, 1)];
            while let Some((id, next)) = stack.pop() {
                let Some(parent) = log.get(id)?.parents.get(next).copied() else {
                    seen.insert(id);
                    commits.push((id, stack.is_empty(), log.take_message(id)?));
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
        for Decoded { id, spine, message, events } in commits {
            for (line, event) in message::event_lines(&message).zip(events) {
                self.fold_line(line, event)?;
            }
            trailers = trailers.max(Trailers::parse(&message));
            self.record_commit(id, spine, trailers, 0)?;
        }
        Ok(())
    }

    /// Folds a whole log into empty tables. Another thread decodes, and the indexes on random ids
    /// are made at the end, by sorting.
    fn build(&mut self, commits: Vec<(Oid, bool, Vec<u8>)>) -> Result<()> {
        let db = self.tables.db;
        let (sender, receiver) = std::sync::mpsc::sync_channel(256);
        db.execute_batch(DROP_ID_INDEXES)?;
        self.seen = Some(HashSet::new());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                commits.into_iter().try_for_each(|commit| sender.send(Decoded::from(commit)).ok())
            });
            self.fold_all(receiver.into_iter())
        })?;
        self.seen = None;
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
        tables.run("DELETE FROM events WHERE seq > ?", [self.seq])?;
        tables.forget_texts(self.seq)?;
        let cards: BTreeSet<_> =
            undone.iter().filter_map(|record| record.event.card.as_ref()).collect();
        for id in cards {
            let mut card = None;
            for record in tables.records("card = ? ORDER BY seq", [id.as_str()])? {
                let _ = fold::apply(&mut card, &record.event);
            }
            // Whatever the audit knew of the card may rest on an event that is gone.
            tables.dequeue(id, i64::MAX)?;
            if card.as_ref().is_some_and(|card| card.subject().is_some()) {
                tables.run("INSERT INTO queue VALUES (0, ?, ?)", (id.as_str(), self.seq))?;
            }
            self.slot(id)?.current = card;
        }
        self.view()?;
        Ok(undone)
    }
}
