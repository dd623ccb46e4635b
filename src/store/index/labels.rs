//! Cards by label. Each label has its cards in the order of a list and of `ready`, and counts of
//! them, so that a filtered list costs no more than the cards that it shows.

use serde_json::json;

use super::View;
use super::view::{first, state_list};
use crate::error::Result;
use crate::model::{Card, State};

/// The row of `counts` and of `label_counts`, beside those of the states, for the cards that are or
/// will be ready.
pub(super) const AVAILABLE: u8 = 100;

/// Names a card's set of labels. Boards use few such *mixes*, so cards are counted by mix, and the
/// cards that have several labels are counted by adding up the mixes that have them all.
fn mix(card: &Card) -> i64 {
    let mut labels: Vec<_> = card.labels.iter().collect();
    labels.sort();
    let mut hasher = blake3::Hasher::new();
    for label in labels {
        hasher.update(&label.len().to_le_bytes()).update(label.as_bytes());
    }
    super::marks::key_of(&hasher)
}

impl View<'_> {
    /// Removes a card's rows and takes it out of the counts.
    pub(super) fn forget_labels(&self, n: i64) -> Result<()> {
        self.count_under_labels(n, -1)?;
        self.run("DELETE FROM labels WHERE n = ?", [n]).map(drop)
    }

    /// Copies the keys of a card's row in `cards` to a row for each of its labels.
    pub(super) fn store_labels(&self, n: i64, card: &Card) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO labels
                   SELECT n, ?, ?, state, rank, priority, turn, unblocks, available
                   FROM cards WHERE n = ?";
        let mix = mix(card);
        for label in &card.labels {
            self.run(sql, (label, mix, n))?;
        }
        self.count_under_labels(n, 1)
    }

    fn count_under_labels(&self, n: i64, change: i64) -> Result<()> {
        self.add_to_label_counts(n, "state", "1", change)?;
        self.add_to_label_counts(n, &AVAILABLE.to_string(), "available NOT NULL", change)
    }

    /// `gained` is 1 if the card was not available before, and -1 if it no longer is.
    pub(super) fn set_available_under_labels(
        &self,
        n: i64,
        available: Option<i64>,
        unblocks: i64,
        gained: i64,
    ) -> Result<()> {
        let sql = "UPDATE labels SET available = ?, unblocks = ? WHERE n = ?";
        if self.run(sql, (available, unblocks, n))? == 0 || gained == 0 {
            return Ok(());
        }
        self.add_to_label_counts(n, &AVAILABLE.to_string(), "1", gained)
    }

    /// `row` and `condition` are SQL, over the card's rows in `labels`.
    fn add_to_label_counts(&self, n: i64, row: &str, condition: &str, change: i64) -> Result<()> {
        let sql = format!(
            "INSERT INTO label_counts SELECT label, {row}, mix, priority, ?2
             FROM labels WHERE n = ?1 AND {condition}
             ON CONFLICT DO UPDATE SET cards = cards + ?2"
        );
        self.run(&sql, (n, change)).map(drop)
    }

    /// How many cards are stored in one of `states`, and have all of `labels` and, unless there are
    /// none, one of `priorities`. There must be a label.
    pub(super) fn count_labelled(
        &self,
        labels: &[String],
        priorities: &[u8],
        states: impl IntoIterator<Item = State>,
    ) -> Result<usize> {
        self.sum_label_counts(labels, priorities, &state_list(states))
    }

    /// As [`Self::count_labelled`], for the cards that are or will be ready.
    pub(super) fn count_available(&self, labels: &[String], priorities: &[u8]) -> Result<usize> {
        self.sum_label_counts(labels, priorities, &AVAILABLE.to_string())
    }

    fn sum_label_counts(&self, labels: &[String], priorities: &[u8], rows: &str) -> Result<usize> {
        let sql = format!(
            "SELECT sum(cards) FROM label_counts AS own
             WHERE label = ?1 ->> 0 AND state IN ({rows})
               AND (?2 = '[]' OR priority IN (SELECT value FROM json_each(?2)))
               AND (json_array_length(?1) = 1 OR NOT EXISTS (
                   SELECT 1 FROM json_each(?1) AS wanted WHERE NOT EXISTS (
                       SELECT 1 FROM label_counts
                       WHERE label = wanted.value AND state = own.state AND mix = own.mix)))"
        );
        self.count(&sql, [json!(labels).to_string(), json!(priorities).to_string()])
    }

    /// Every label that a card has.
    pub fn labels(&self) -> Result<Vec<String>> {
        // Each query skips all the cards of one label.
        let sql = "SELECT label FROM labels WHERE label > ? ORDER BY label LIMIT 1";
        let mut labels = Vec::<String>::new();
        while let Some(next) = self.one(sql, [labels.last().map_or("", String::as_str)], first)? {
            labels.push(next);
        }
        Ok(labels)
    }
}
