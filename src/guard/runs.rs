//! What repeated runs show: `regression` and `loop`.

use super::{Finding, Outcome, brief};
use crate::model::drift::Check;
use crate::model::junit::TestResult;
use crate::model::text::some_of;
use crate::model::{Evidence, Sha, token};

/// A recorded run, and its stored test results if it has any.
pub struct Run {
    pub evidence: Evidence,
    pub tests: Option<String>,
}

impl Run {
    fn named(&self, result: TestResult) -> impl Iterator<Item = &str> {
        let lines = self.tests.iter().flat_map(|tests| tests.lines());
        lines.filter_map(move |line| line.strip_prefix(result.as_str())?.strip_prefix(' '))
    }

    /// A command may hold a secret, so only its hash is a subject.
    fn subject(&self) -> String {
        self.evidence.gate.clone().unwrap_or_else(|| token(&[self.evidence.command.as_bytes()]))
    }

    fn is_like(&self, other: &Self) -> bool {
        self.evidence.name() == other.evidence.name()
    }
}

/// The last run of each gate or command, where that failed. `runs` are newest first.
pub fn failing(runs: &[Run]) -> impl Iterator<Item = &Run> {
    let mut seen = std::collections::HashSet::new();
    runs.iter().filter(move |run| seen.insert(run.evidence.name()) && !run.evidence.passed)
}

/// `runs` are the card's and `base` those on the tree that it began from. `tree` is the work now.
pub fn regression(runs: &[Run], base: &[Run], tree: Option<&Sha>) -> Outcome {
    let mut outcome = Outcome { applies: !runs.is_empty(), ..Outcome::default() };
    for last in failing(runs) {
        let earlier = || runs.iter().chain(base).filter(|run| run.is_like(last));
        let name = brief(last.evidence.name());
        let passed: std::collections::HashSet<_> =
            earlier().flat_map(|run| run.named(TestResult::Passed)).collect();
        let failed: Vec<_> = last.named(TestResult::Failed).collect();
        // A new test that fails is how work begins.
        let broken: Vec<_> = failed.iter().filter(|test| passed.contains(*test)).collect();
        let what = if !broken.is_empty() {
            format!(
                "{} passed earlier and now fails in `{name}`",
                some_of(broken.iter().map(|test| brief(test)))
            )
        } else if failed.is_empty() && earlier().any(|run| run.evidence.passed) {
            format!("`{name}` passed earlier and now fails: {}", last.evidence.summary())
        } else {
            continue;
        };
        if tree != Some(&last.evidence.tree) {
            outcome.doubt = Some(format!(
                "`{name}` failed before the latest changes; `git board run` runs it again"
            ));
            continue;
        }
        let instead =
            "Find the change that broke it, fix that, and run it again with `git board run`.";
        let finding = Finding::new(Check::Regression, what, "What passed keeps passing.", instead);
        outcome.findings.push(finding.about(&last.subject()));
    }
    outcome
}

/// An action that has failed `times` in a row on one tree.
pub fn looping(action: &str, subject: &str, times: usize) -> Finding {
    Finding::new(
        Check::Loop,
        format!("`{}` has failed {times} times with nothing changed between", brief(action)),
        "The same action on the same files gives the same result.",
        "Read the error and change something first, or set the card aside with `git board hold`.",
    )
    .about(subject)
}

pub fn loops(runs: &[Run], tree: Option<&Sha>, repeats: usize) -> Outcome {
    let findings = failing(runs).filter_map(|last| {
        let is_repeat = |run: &&Run| !run.evidence.passed && Some(&run.evidence.tree) == tree;
        let times = runs.iter().filter(|run| run.is_like(last)).take_while(is_repeat).count();
        (times >= repeats).then(|| looping(last.evidence.name(), &last.subject(), times))
    });
    Outcome { applies: !runs.is_empty(), ..Outcome::of(findings) }
}
