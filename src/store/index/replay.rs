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

use super::decoded::DecodedCommit;
use super::view::first;
use super::walk::find_new_commits;
use super::{Record, View, Writer, touches};
use crate::error::Result;
use crate::git::Oid;
use crate::model::fold;
use crate::store::log::LogReader;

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
        let replayed = self.rewind_and_fold(log, tip);
        if log.is_full() {
            // Nothing is left to do, even after a failure.
            (log.progress)(0, 0);
        }
        replayed
    }

    fn rewind_and_fold(&mut self, log: &mut LogReader<'_>, tip: Option<Oid>) -> Result<Replayed> {
        let (shared, new) = match tip {
            Some(tip) => find_new_commits(self.tables, log, tip)?,
            None => Default::default(),
        };
        let undone = self.rewind(shared)?;
        let last_kept = self.seq;
        if log.is_full() {
            self.fold_many(log, new)?;
        } else {
            let mut decoded = Vec::new();
            for (commit, _) in new.commits {
                decoded.push(DecodedCommit::new(commit, &log.get(commit.id)?.message));
            }
            self.fold_commits(&decoded)?;
        }
        self.view()?;
        Ok(Replayed { last_kept, undone })
    }

    /// Forgets the commits after `position`, and returns their events.
    fn rewind(&mut self, position: i64) -> Result<Vec<Record>> {
        let tables = self.view()?;
        if tables.run("DELETE FROM commits WHERE pos > ?", [position])? == 0 {
            return Ok(Vec::new());
        }
        self.seq =
            tables.one("SELECT seq FROM commits WHERE pos = ?", [position], first)?.unwrap_or(0);
        self.settings = None;
        let undone = tables.records("seq > ? ORDER BY seq", [self.seq])?;
        for record in undone.iter().filter(|record| record.applied) {
            touches::forget(tables, &record.event, self.seq)?;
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
                tables.enqueue(id, self.seq)?;
            }
            self.pending_card(id)?.current = card;
        }
        self.view()?;
        Ok(undone)
    }
}
