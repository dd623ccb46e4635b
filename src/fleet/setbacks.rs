//! How the runner answers failures that may be no fault of any card.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::model::CardId;

/// The run ends after this many errors in a row. An outage is given about five minutes.
const MOST_ERRORS: u32 = 3;
const MOST_OUTAGES: u32 = 10;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The run ends when this many different cards in a row have failed in a way that any card might.
const MOST_SUSPECTS: usize = 4;

#[derive(Default)]
pub struct Setbacks {
    errors_in_a_row: u32,
    retry_at: Option<Instant>,
    suspects: BTreeSet<CardId>,
}

impl Setbacks {
    /// Notes a job's error, and begins a wait that doubles each time. Returns whether to give up.
    pub fn note_error(&mut self, is_outage: bool, now: Instant) -> bool {
        // Jobs that fail during one wait have met the same trouble.
        if self.retry_at.is_none() {
            let wait = Duration::from_secs(2_u64.saturating_pow(self.errors_in_a_row));
            self.retry_at = Some(now + wait.min(LONGEST_WAIT));
            self.errors_in_a_row += 1;
        }
        self.errors_in_a_row >= if is_outage { MOST_OUTAGES } else { MOST_ERRORS }
    }

    pub fn note_success(&mut self) {
        self.errors_in_a_row = 0;
    }

    /// Whether no job is to be started yet.
    pub fn is_waiting(&self) -> bool {
        self.retry_at.is_some()
    }

    /// Ends the wait if its time has come, and says whether it has.
    pub fn end_wait(&mut self, now: Instant) -> bool {
        self.retry_at.take_if(|at| *at <= now).is_some()
    }

    /// Notes the end of a try, with its card if it failed as any card might. Once there are too
    /// many of those in a row, returns them.
    pub fn note_try(&mut self, suspect: Option<CardId>) -> Option<&BTreeSet<CardId>> {
        match suspect {
            Some(card) => _ = self.suspects.insert(card),
            None => self.suspects.clear(),
        }
        (self.suspects.len() >= MOST_SUSPECTS).then_some(&self.suspects)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_during_one_wait_count_once_and_an_outage_gets_longer() {
        for (is_outage, expected) in [(false, 3), (true, 243)] {
            let began = Instant::now();
            let mut now = began;
            let mut setbacks = Setbacks::default();
            while !setbacks.note_error(is_outage, now) {
                assert!(!setbacks.note_error(is_outage, now));
                while !setbacks.end_wait(now) {
                    now += Duration::from_secs(1);
                }
            }
            assert_eq!((now - began).as_secs(), expected);
        }
    }
}
