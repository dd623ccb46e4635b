//! The cards whose new work or observations the audit has yet to look at.

use std::collections::HashMap;

use super::View;
use super::view::{self, first};
use crate::error::Result;
use crate::model::{CardId, State};

/// A card whose work or observation the audit has not looked at.
#[derive(Clone, Debug)]
pub struct Queued {
    pub card: CardId,
    pub state: State,
    /// Higher for later arrivals.
    pub seq: i64,
}

/// How many confirmations a new index leaves for the next audit. It puts the older ones off, as that
/// audit would, but without writing each of them twice.
pub const UNDEFERRED_CONFIRMATIONS: usize = 100;

/// The cards that folded events have queued, until they are written.
#[derive(Default)]
pub(super) struct PendingQueue {
    /// By each card's `n`: its id, and the `seq` of the last event that queued it.
    cards: HashMap<i64, (CardId, i64)>,
}

impl PendingQueue {
    pub fn add(&mut self, n: i64, card: &CardId, seq: i64) {
        self.cards.insert(n, (card.clone(), seq));
    }

    /// Writes all but the newest confirmations as put off. The cards must have been written.
    pub fn defer_old_confirmations(&mut self, tables: View<'_>) -> Result<()> {
        let done = tables.all("SELECT n FROM cards WHERE state = ?", [State::Done as u8], first)?;
        let seq_and_n = |n: i64| Some((self.cards.get(&n)?.1, n));
        let mut confirmations: Vec<_> = done.into_iter().filter_map(seq_and_n).collect();
        confirmations.sort_unstable();
        confirmations.truncate(confirmations.len().saturating_sub(UNDEFERRED_CONFIRMATIONS));
        let mut old: Vec<_> =
            confirmations.iter().filter_map(|(_, n)| self.cards.remove(n)).collect();
        old.sort_unstable();
        old.iter().try_for_each(|(card, seq)| tables.put_in_queue(card, *seq, true))
    }

    pub fn store(&mut self, tables: View<'_>) -> Result<()> {
        let mut cards = std::mem::take(&mut self.cards).into_values();
        cards.try_for_each(|(card, seq)| tables.enqueue(&card, seq))
    }
}

impl View<'_> {
    pub fn has_queued(&self, deferred_too: bool) -> Result<bool> {
        let sql = "SELECT 1 FROM queue WHERE deferred <= ?";
        Ok(self.one(sql, [deferred_too], first::<u8>)?.is_some())
    }

    /// Queued cards, newest first, with or without those that an earlier audit put off.
    pub fn queued(&self, deferred_too: bool) -> Result<Vec<Queued>> {
        let sql = "SELECT card, state, seq FROM queue JOIN cards ON id = card WHERE deferred <= ?
                   ORDER BY seq DESC";
        self.all(sql, [deferred_too], |row| {
            let (card, state) = view::id_and_state(row)?;
            Ok(Queued { card, state, seq: row.get(2)? })
        })
    }

    /// Queues a card for the event at `seq`.
    pub(super) fn enqueue(&self, card: &CardId, seq: i64) -> Result<()> {
        self.put_in_queue(card, seq, false)
    }

    fn put_in_queue(&self, card: &CardId, seq: i64, is_deferred: bool) -> Result<()> {
        let row = (is_deferred, card.as_str(), seq);
        self.run("INSERT OR REPLACE INTO queue VALUES (?, ?, ?)", row).map(drop)
    }

    /// Has the next audit look at a card again.
    pub fn requeue(&self, card: &CardId) -> Result<()> {
        self.run("INSERT OR IGNORE INTO queue VALUES (0, ?, 0)", [card.as_str()]).map(drop)
    }

    /// Takes a card off the queue, unless it was queued again after `seq`.
    pub fn dequeue(&self, card: &CardId, seq: i64) -> Result<()> {
        let sql = "DELETE FROM queue WHERE deferred IN (0, 1) AND card = ? AND seq <= ?";
        self.run(sql, (card.as_str(), seq)).map(drop)
    }

    /// Leaves a card for an audit that somebody asks for.
    pub fn defer(&self, card: &CardId, seq: i64) -> Result<()> {
        self.dequeue(card, seq)?;
        self.put_in_queue(card, seq, true)
    }
}
