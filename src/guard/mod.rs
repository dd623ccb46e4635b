//! The drift checks: rules that notice when work strays from its card.
//!
//! Each check is a function from the changed files, the recorded runs or a command line to a
//! [`CheckOutcome`]. Only the judge runs another program. Callers gather the input and decide what
//! to do with the findings.

pub mod command;
pub mod coverage;
pub mod dependency;
mod files;
mod finding;
pub mod judge;
mod options;
mod outcome;
pub mod paths;
mod renames;
pub mod runs;
mod shell;
pub mod size;
pub mod weakened;

use finding::brief;
pub use finding::{CheckFinding, Explanation, explain};
pub use outcome::{CheckAnswer, CheckOutcome};
pub use paths::is_off_limits;

use crate::git::diff::File;
use crate::model::drift::{Check, Checks};
use crate::model::{Card, RepoPath};

/// Whether a check other than `diff-size` reads this file's text.
pub fn reads(path: &RepoPath) -> bool {
    dependency::is_manifest(path) || weakened::may_hold_tests(path)
}

/// Runs a check that needs only the changed files. Any other check answers "not applicable".
pub fn on_files(check: Check, rules: &Checks, card: Option<&Card>, files: &[File]) -> CheckOutcome {
    CheckOutcome::in_mode(rules.mode(check), || match check {
        Check::Scope => paths::scope(card, files),
        Check::OffLimits => paths::off_limits(&rules.off_limits, files),
        Check::Dependency => dependency::check(&rules.dependency, card, files),
        Check::DiffSize => size::check(&rules.diff_size, card, files),
        Check::TestWeakened => weakened::check(files),
        Check::Regression | Check::Coverage | Check::Loop | Check::Command | Check::Judge => {
            CheckOutcome::default()
        }
    })
}
