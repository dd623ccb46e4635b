//! What a run printed, which is kept apart from its event, and when that expires.

use std::collections::{BTreeMap, HashMap};

use super::text::words;
use super::{CardId, EventId, Seconds, Stage, Time};

words! {
    /// One part of a run's output. Each is plain text, in which any stretch may be blanked.
    Part {
        Stdout = "stdout",
        Stderr = "stderr",
        /// A result and a test's name on each line.
        Tests = "tests",
        /// Why the run did not pass, with the names of the tests or files concerned.
        Problem = "problem",
        /// The lines that ran and those that did not, as JSON. It is never on the board.
        Coverage = "coverage",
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

/// How long output is kept, unless an unfinished card needs it.
pub const KEPT_FOR: Seconds = Seconds::hours(30 * 24);
/// How much output a clone keeps, unless unfinished cards need more.
pub const KEPT_BYTES: u64 = 200_000_000;

/// What a run of an unfinished card was for. A later run of the same purpose supersedes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Purpose {
    pub card: CardId,
    /// None for any command that is no gate.
    pub gate: Option<String>,
    pub stage: Stage,
}

/// The runs whose output is to be removed. Each comes with its purpose, if its card is unfinished.
///
/// The output of an unfinished card does not age. When there is too much, the oldest of all other
/// output goes first, and then that of superseded runs. The latest run for each purpose stays.
pub fn expired(runs: &[(SavedOutput, Option<Purpose>)], now: Time) -> Vec<EventId> {
    let mut latest = HashMap::new();
    for (run, purpose) in runs {
        if let Some(purpose) = purpose {
            let saved = latest.entry(purpose).or_insert(run.saved);
            *saved = run.saved.max(*saved);
        }
    }
    let is_needed = |(run, purpose): &(SavedOutput, Option<Purpose>)| {
        purpose.as_ref().is_some_and(|purpose| latest[purpose] == run.saved)
    };
    let mut candidates: Vec<_> = runs.iter().filter(|run| !is_needed(run)).collect();
    candidates.sort_by_key(|(run, purpose)| (purpose.is_some(), run.saved));

    let mut total: u64 = runs.iter().map(|(run, _)| run.bytes).sum();
    let mut expired = Vec::new();
    for (run, purpose) in candidates {
        let is_old = purpose.is_none() && run.saved.plus(KEPT_FOR) < now;
        if is_old || total > KEPT_BYTES {
            total -= run.bytes;
            expired.push(run.event.clone());
        }
    }
    expired
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A run's age in days, its megabytes, and the gate if its card is unfinished.
    type Case<'a> = (i64, u64, Option<&'a str>);

    /// The places in `cases` of the runs that expire.
    fn expiring(cases: &[Case<'_>]) -> Vec<usize> {
        let id = |n: usize| EventId::derive(&[&n.to_le_bytes()]);
        let run = |(n, &(days, megabytes, gate)): (usize, &Case<'_>)| {
            let saved = Time(-days * 24 * 3600);
            let purpose = gate.map(|gate| Purpose {
                card: CardId::derive(&[]),
                gate: Some(gate.into()),
                stage: Stage::Work,
            });
            (SavedOutput { event: id(n), saved, bytes: megabytes * 1_000_000 }, purpose)
        };
        let expired = expired(&cases.iter().enumerate().map(run).collect::<Vec<_>>(), Time(0));
        (0..cases.len()).filter(|&n| expired.contains(&id(n))).collect()
    }

    #[test]
    fn output_expires_by_age_and_size_unless_an_unfinished_card_needs_it() {
        let test = Some("test");
        let cases: [(&[Case<'_>], &[usize]); 6] = [
            (&[(31, 1, None), (29, 1, None)], &[0]),
            (&[(90, 1, test), (80, 1, test)], &[]),
            (&[(1, 90, None), (3, 90, None), (2, 90, None)], &[1]),
            (&[(9, 90, test), (8, 90, test), (1, 90, None)], &[2]),
            (&[(9, 150, test), (8, 150, test), (1, 1, None)], &[0, 2]),
            (&[(9, 150, test), (8, 150, Some("lint"))], &[]),
        ];
        for (runs, expected) in cases {
            assert_eq!(expiring(runs), expected, "{runs:?}");
        }
    }
}
