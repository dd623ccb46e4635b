//! Moving the index to another tip, at a cost that follows the distance moved.
//!
//! A commit's fold order is its first parent's, then whatever its other parents add, then itself.
//! So two tips share the order of the newest commit on both their first-parent lines: the index
//! rewinds to that commit and folds forward from it.

use std::collections::BTreeSet;

use super::view::first;
use super::{Record, Writer};
use crate::error::Result;
use crate::git::Oid;
use crate::model::fold;
use crate::model::message::{self, Trailers};
use crate::store::log::Log;

impl Writer<'_> {
    /// Returns the events whose outcome changed.
    pub fn replay(&mut self, log: &mut Log<'_>, tip: Option<Oid>) -> Result<Vec<Record>> {
        if self.tables.tip()? == tip {
            return Ok(Vec::new());
        }
        let (mut line, mut next, mut shared) = (Vec::new(), tip, 0);
        while let Some(id) = next {
            if let Some((position, true)) = self.tables.position(id)? {
                shared = position;
                break;
            }
            line.push(id);
            next = log.get(id)?.parents.first().copied();
        }
        let undone = self.rewind(shared)?;
        let mut trailers = self.tables.trailers()?;
        for id in line.into_iter().rev() {
            // The first parent is folded, so the walk begins at the second.
            let mut stack = vec![(id, 1)];
            while let Some((id, next)) = stack.pop() {
                let commit = log.get(id)?;
                if let Some(&parent) = commit.parents.get(next) {
                    stack.push((id, next + 1));
                    stack.extend(self.tables.position(parent)?.is_none().then_some((parent, 0)));
                    continue;
                }
                message::event_lines(&commit.message).try_for_each(|line| self.fold_line(line))?;
                trailers = trailers.max(Trailers::parse(&commit.message));
                self.record_commit(id, stack.is_empty(), trailers, 0)?;
                log.forget(id);
            }
        }
        let view = self.view()?;
        let mut changed = Vec::new();
        for before in undone {
            changed
                .extend(view.event(&before.event.id)?.filter(|now| now.applied != before.applied));
        }
        Ok(changed)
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
        tables.run("DELETE FROM texts WHERE seq > ?", [self.seq])?;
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
