//! The cards whose new work or observations the audit has yet to look at.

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
    pub(super) fn enqueue(&self, card: &str, seq: i64) -> Result<()> {
        self.run("INSERT OR REPLACE INTO queue VALUES (0, ?, ?)", (card, seq)).map(drop)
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
        self.run("INSERT OR REPLACE INTO queue VALUES (1, ?, ?)", (card.as_str(), seq)).map(drop)
    }
}
