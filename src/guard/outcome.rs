//! The result of running one check.

use super::CheckFinding;
use crate::model::drift::Mode;
use crate::model::text::words;

words! {
    /// A check's outcome in one word.
    CheckAnswer {
        Finding = "finding",
        Clean = "clean",
        NotApplicable = "not-applicable",
        CannotTell = "cannot-tell",
    }
}

/// What one check found, and what it could not examine.
///
/// A check can have both: it reports the files that it read even if another was unreadable. The
/// default value means that the check does not apply.
#[derive(Clone, Debug, Default)]
pub struct CheckOutcome {
    pub findings: Vec<CheckFinding>,
    /// Whether the check had anything to examine.
    pub applies: bool,
    /// Why the check cannot tell about some of its input.
    pub doubt: Option<String>,
}

impl CheckOutcome {
    pub fn of(findings: impl IntoIterator<Item = CheckFinding>) -> Self {
        Self { findings: findings.into_iter().collect(), applies: true, doubt: None }
    }

    pub fn clean() -> Self {
        Self::of([])
    }

    pub fn doubtful(reason: impl Into<String>) -> Self {
        Self { doubt: Some(reason.into()), ..Self::clean() }
    }

    pub fn answer(&self) -> CheckAnswer {
        if !self.findings.is_empty() {
            CheckAnswer::Finding
        } else if self.doubt.is_some() {
            CheckAnswer::CannotTell
        } else if self.applies {
            CheckAnswer::Clean
        } else {
            CheckAnswer::NotApplicable
        }
    }

    /// Runs a check unless it is off, and gives its findings their mode.
    pub fn in_mode(mode: Mode, run: impl FnOnce() -> Self) -> Self {
        if mode == Mode::Off {
            return Self::default();
        }
        let mut outcome = run();
        for finding in &mut outcome.findings {
            finding.mode = mode;
        }
        outcome
    }
}
