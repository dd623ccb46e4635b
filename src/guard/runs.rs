//! What repeated runs show: `regression` and `loop`.

use std::collections::HashSet;

use super::{CheckFinding, CheckOutcome, brief};
use crate::model::drift::Check;
use crate::model::junit::TestResult;
use crate::model::text::some_of;
use crate::model::{Evidence, Sha, token};

/// A recorded run, and its list of tests if it has one and this clone can read it.
pub struct RunWithTests {
    pub evidence: Evidence,
    pub tests: Option<String>,
}

impl RunWithTests {
    /// The names of the tests that had this result.
    fn tests_with(&self, result: TestResult) -> impl Iterator<Item = &str> {
        let lines = self.tests.iter().flat_map(|tests| tests.lines());
        lines.filter_map(move |line| line.strip_prefix(result.as_str())?.strip_prefix(' '))
    }

    /// The gate's name, or else a hash of the command, since a command may contain a secret.
    fn subject(&self) -> String {
        self.evidence.gate.clone().unwrap_or_else(|| token(&[self.evidence.command.as_bytes()]))
    }

    /// Whether it reported tests whose names are in another clone, or have expired.
    fn lacks_its_tests(&self) -> bool {
        self.tests.is_none() && self.evidence.tests.is_some()
    }

    fn has_failed_tests(&self) -> bool {
        self.evidence.tests.as_ref().is_some_and(|counts| counts.failed > 0)
    }

    fn runs_same_as(&self, other: &Self) -> bool {
        self.evidence.name() == other.evidence.name()
    }
}

/// The last run of each gate or command, where that failed. `runs` are newest first.
pub fn failing(runs: &[RunWithTests]) -> impl Iterator<Item = &RunWithTests> {
    let mut seen = HashSet::new();
    runs.iter().filter(move |run| seen.insert(run.evidence.name()) && !run.evidence.passed)
}

/// What fails in the run `last` and passed in one of the `others`, as a sentence.
fn what_regressed(last: &RunWithTests, others: &[&RunWithTests]) -> Option<String> {
    let name = brief(last.evidence.name());
    let passed: HashSet<_> =
        others.iter().flat_map(|run| run.tests_with(TestResult::Passed)).collect();
    let failed: Vec<_> = last.tests_with(TestResult::Failed).collect();
    // A test that has never passed is no regression: work often begins with a failing test.
    let broken: Vec<_> = failed.iter().filter(|test| passed.contains(*test)).collect();
    if !broken.is_empty() {
        let tests = some_of(broken.iter().map(|test| brief(test)));
        Some(format!("{tests} passed earlier and now fails in `{name}`"))
    } else if !last.has_failed_tests() && others.iter().any(|run| run.evidence.passed) {
        Some(format!("`{name}` passed earlier and now fails: {}", last.evidence.summary()))
    } else {
        None
    }
}

/// `runs` are the card's and `base` those on the tree that it began from. `tree` is the work now.
pub fn regression(
    runs: &[RunWithTests],
    base: &[RunWithTests],
    tree: Option<&Sha>,
) -> CheckOutcome {
    let mut outcome = CheckOutcome { applies: !runs.is_empty(), ..CheckOutcome::default() };
    for last in failing(runs) {
        let others: Vec<_> = runs.iter().chain(base).filter(|run| run.runs_same_as(last)).collect();
        let name = brief(last.evidence.name());
        let Some(what) = what_regressed(last, &others) else {
            let has_earlier_run = others.iter().any(|run| !std::ptr::eq(*run, last));
            if last.has_failed_tests()
                && has_earlier_run
                && others.iter().any(|run| run.lacks_its_tests())
            {
                outcome.doubt = Some(format!(
                    "`{name}` fails, and this clone lacks the list of tests of some of its runs"
                ));
            }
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
        let finding =
            CheckFinding::new(Check::Regression, what, "What passed keeps passing.", instead);
        let summary = format!("what passed earlier now fails in `{name}`");
        outcome.findings.push(finding.about(&last.subject()).recorded_as(summary));
    }
    outcome
}

/// The finding for an action that has failed `times` in a row on one tree.
fn looping(action: &str, subject: &str, times: usize) -> CheckFinding {
    CheckFinding::new(
        Check::Loop,
        format!("`{}` has failed {times} times with nothing changed between", brief(action)),
        "The same action on the same files gives the same result.",
        "Read the error and change something first, or set the card aside with `git board hold`.",
    )
    .about(subject)
}

/// As [`looping`], for a call of an agent's tool. Nobody typed its command for the board.
pub fn looping_tool(tool: &str, action: &str, subject: &str, times: usize) -> CheckFinding {
    let tool = brief(tool);
    looping(action, subject, times).recorded_as(format!(
        "a call of {tool} has failed {times} times with nothing changed between"
    ))
}

/// Reports each gate or command whose last `repeats` runs or more all failed on `tree`.
pub fn loops(runs: &[RunWithTests], tree: Option<&Sha>, repeats: usize) -> CheckOutcome {
    let findings = failing(runs).filter_map(|last| {
        let is_repeat =
            |run: &&RunWithTests| !run.evidence.passed && Some(&run.evidence.tree) == tree;
        let times = runs.iter().filter(|run| run.runs_same_as(last)).take_while(is_repeat).count();
        (times >= repeats).then(|| looping(last.evidence.name(), &last.subject(), times))
    });
    CheckOutcome { applies: !runs.is_empty(), ..CheckOutcome::of(findings) }
}
