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

use super::bulk::NewCommits;
use super::decoded::DecodedCommit;
use super::spool::SpoolWriter;
use super::view::first;
use super::{Record, View, Writer, touches};
use crate::error::Result;
use crate::git::Oid;
use crate::model::fold;
use crate::store::log::{LogReader, fold_order};

/// While commits are counted, progress is reported once for this many.
const COMMITS_PER_REPORT: usize = 4096;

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
        let (shared, new) = self.find_new_commits(log, tip)?;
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

    /// The last position that `tip` shares with the index, and the commits after it.
    fn find_new_commits(
        &self,
        log: &mut LogReader<'_>,
        tip: Option<Oid>,
    ) -> Result<(i64, NewCommits)> {
        let Some(tip) = tip else { return Ok((0, NewCommits::default())) };
        let is_empty = self.tables.tip()?.is_none();
        let mut shared = 0;
        let mut found = 0;
        let mut spool = None;
        let commits = fold_order(tip, |commit| {
            if !is_empty && let Some(position) = self.tables.position(commit.id)? {
                if commit.is_first_parent && position.is_first_parent {
                    shared = position.number;
                }
                if position.number <= shared {
                    return Ok(None);
                }
            }
            found += 1;
            let read = log.get(commit.id)?;
            let mut spooled = None;
            if log.is_full() {
                let spool = spool.get_or_insert_with(|| SpoolWriter::new(log.repo.common_dir()));
                spooled = spool.add(&read.message);
                if found % COMMITS_PER_REPORT == 0 {
                    (log.progress)(0, found);
                }
            }
            Ok(Some((read.parents.clone(), spooled)))
        })?;
        Ok((shared, NewCommits { commits, spool: spool.and_then(SpoolWriter::finish) }))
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
