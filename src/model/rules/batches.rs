//! How many cards should be tested together, and how often is a failure tried again?

use serde::{Deserialize, Serialize};

/// The most cards that are tested together.
const LARGEST_BATCH: u32 = 64;
/// With no record, one card in this many is expected to fail.
const FIRST_GUESS: u32 = 16;
/// When the record has this many cards, each counts half from then on.
const REMEMBERED: u32 = 400;
/// A card is blamed only when this many runs that had it have failed.
const FAILURES_TO_BLAME: u32 = 3;

/// How recent cards fared in this clone's queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrackRecord {
    pub landed: u32,
    /// Cards that were sent back because they fail a gate.
    pub guilty: u32,
    /// Cards that seemed to fail a gate, and then passed it.
    pub flaky: u32,
}

impl TrackRecord {
    /// The size at which a batch is as likely to pass as to fail, so that a run tells the most.
    ///
    /// If a share `p` of cards fail, that is about `ln 2 / p`: 14 cards at 5%.
    pub fn batch_size(self) -> usize {
        let cards = f64::from(self.landed) + f64::from(self.guilty) + f64::from(FIRST_GUESS);
        let failing = (f64::from(self.guilty) + 1.0) / cards;
        (std::f64::consts::LN_2 / failing).round().clamp(1.0, LARGEST_BATCH.into()) as usize
    }

    /// How often a suspect must fail alone, after `failures` runs that had it have failed.
    pub fn retries(self, failures: u32) -> u32 {
        let fewest = if self.flaky > 0 { 2 } else { 1 };
        FAILURES_TO_BLAME.saturating_sub(failures).max(fewest)
    }

    /// The record with older cards counting for less.
    #[must_use]
    pub fn faded(self) -> Self {
        if self.landed.saturating_add(self.guilty) < REMEMBERED {
            return self;
        }
        Self { landed: self.landed / 2, guilty: self.guilty / 2, flaky: self.flaky / 2 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_shrink_as_more_cards_fail() {
        for (landed, guilty, size) in [(0, 0, 11), (300, 0, 64), (190, 10, 14), (0, 100, 1)] {
            assert_eq!(TrackRecord { landed, guilty, flaky: 0 }.batch_size(), size);
        }
    }

    #[test]
    fn a_suspect_is_tried_more_often_once_a_gate_has_been_flaky() {
        for (flaky, failures, retries) in [(0, 1, 2), (0, 2, 1), (0, 5, 1), (1, 5, 2)] {
            assert_eq!(TrackRecord { flaky, ..Default::default() }.retries(failures), retries);
        }
    }

    #[test]
    fn a_bad_week_is_forgotten() {
        let mut record = TrackRecord { landed: 0, guilty: 100, flaky: 9 };
        for _ in 0..2000 {
            record.landed += 1;
            record = record.faded();
        }
        assert_eq!([record.guilty, record.flaky], [0, 0]);
    }
}
