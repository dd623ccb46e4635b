//! What a run printed, which is kept apart from its event.

use std::collections::BTreeMap;

use super::text::words;
use super::{EventId, Time};

words! {
    /// One part of a run's output. Each is plain text, in which any stretch may be blanked.
    Part {
        Stdout = "stdout",
        Stderr = "stderr",
        /// A result and a test's name on each line.
        Tests = "tests",
        /// Why the run did not pass, with the names of the tests or files concerned.
        Problem = "problem",
    }
}

/// The parts of a run's output that are not empty.
pub type Output = BTreeMap<Part, Vec<u8>>;

/// A run whose output is in this clone.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedOutput {
    pub event: EventId,
    pub saved: Time,
    pub bytes: u64,
}
