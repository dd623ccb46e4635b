//! What does the evidence on one tree prove?

use std::collections::BTreeMap;

use crate::model::gate::Gate;
use crate::model::junit::{Results, TestResult};
use crate::model::policy::{self, Policy};
use crate::model::{CriterionCheck, EventId, Evidence, Proof, RepoPath, Sha, Stage};

/// How many changed files a proof lists as run or protected by its gates.
const MOST_TOUCHED: usize = 100;

/// One recorded run.
#[derive(Debug)]
pub struct Run {
    pub id: EventId,
    pub evidence: Evidence,
    /// Its report's results, if they are on the board and the gatherer read them.
    pub tests: Option<Results>,
}

/// What the board says of the tests that a criterion names, in one gate's report.
#[derive(Clone, Copy, Debug, PartialEq)]
enum TestAnswer {
    Passed,
    NotPassed,
    NotInReport,
    /// The list of tests is not on the board, and no criterion had this name when the gate ran.
    Unknown,
}

impl Run {
    fn answer(&self, test: &str) -> TestAnswer {
        let passed = match (&self.tests, &self.evidence.tests) {
            (Some(results), _) => results.of(test).map(|result| result == TestResult::Passed),
            (None, None) => None,
            (None, Some(counts)) => match counts.named.iter().find(|named| named.name == test) {
                Some(named) => named.passed,
                None => return TestAnswer::Unknown,
            },
        };
        match passed {
            Some(true) => TestAnswer::Passed,
            Some(false) => TestAnswer::NotPassed,
            None => TestAnswer::NotInReport,
        }
    }

    /// The numbers of passed and skipped tests, if the run passed.
    fn passing_counts(&self) -> Option<[usize; 2]> {
        let counts = self.evidence.tests.as_ref().filter(|_| self.evidence.passed)?;
        Some([counts.passed, counts.skipped])
    }
}

/// Every recorded run on one tree, newest first.
#[derive(Debug)]
pub struct TreeRuns {
    pub tree: Sha,
    pub runs: Vec<Run>,
}

/// What work still needs before it has a proof.
#[derive(Debug, PartialEq)]
pub enum Unproven {
    Gate(String),
    Criterion(String),
    /// No gate applies, but this command last failed on the tree.
    Command(Box<Evidence>),
}

impl TreeRuns {
    /// The runs of a gate under the settings that it has now.
    fn of_gate(&self, name: &str, gate: &Gate) -> impl Iterator<Item = &Run> {
        let definition = Some(gate.definition());
        self.runs.iter().filter(move |Run { evidence, .. }| {
            evidence.gate.as_deref() == Some(name) && evidence.definition == definition
        })
    }

    /// The run that counts for a gate: the latest that was not interrupted.
    pub fn latest(&self, name: &str, gate: &Gate) -> Option<&Run> {
        self.of_gate(name, gate).find(|run| run.evidence.judges_its_tree())
    }

    /// As [`Self::latest`], where the queue's tentative failures count too.
    pub fn latest_try(&self, name: &str, gate: &Gate) -> Option<&Run> {
        self.of_gate(name, gate).find(|run| run.evidence.tested_its_tree())
    }

    /// The run that makes a trunk with this tree red. A run in somebody's own checkout does not
    /// decide that either way, since ignored files play a part there.
    pub fn failure_as_trunk(&self, name: &str, gate: &Gate) -> Option<&Run> {
        let is_in_our_checkout =
            |run: &&Run| run.evidence.judges_its_tree() && run.evidence.stage != Stage::Work;
        let latest = self.of_gate(name, gate).find(is_in_our_checkout)?;
        (latest.evidence.stage == Stage::Trunk && !latest.evidence.passed).then_some(latest)
    }

    /// As [`Self::latest`], for the runs of this tree's tests on the card's base.
    pub fn latest_on_base(&self, name: &str, gate: &Gate) -> Option<&Run> {
        self.of_gate(name, gate)
            .find(|run| run.evidence.stage == Stage::Base && !run.evidence.was_interrupted())
    }

    /// Whether the gate last passed, and its tests last failed on the base where it asks for that.
    /// None if a run that it needs has not been made.
    pub fn has_passed(&self, name: &str, gate: &Gate) -> Option<bool> {
        let passed = self.latest(name, gate)?.evidence.passed;
        if !passed || gate.fail_first.is_empty() {
            return Some(passed);
        }
        Some(self.latest_on_base(name, gate)?.evidence.passed)
    }

    /// Whether `run` passed, and the same gate or command has also failed on this tree.
    pub fn is_flaky(&self, run: &Evidence) -> bool {
        let is_failure_of_same = |Run { evidence: other, .. }: &Run| {
            let is_same = other.name() == run.name() && other.definition == run.definition;
            is_same && other.tested_its_tree() && !other.passed
        };
        run.passed && run.judges_its_tree() && self.runs.iter().any(is_failure_of_same)
    }

    /// What a gate's latest run says of a test.
    ///
    /// A run for no card, as in CI, has no answer. If it passed with the same counts as the run
    /// before it, that one's answer stands.
    fn answer(&self, name: &str, gate: &Gate, test: &str) -> TestAnswer {
        let Some(latest) = self.latest(name, gate) else { return TestAnswer::NotInReport };
        let counts = latest.passing_counts();
        let is_alike =
            |run: &&Run| run.id == latest.id || counts.is_some() && run.passing_counts() == counts;
        let runs = self.of_gate(name, gate).filter(|run| run.evidence.judges_its_tree());
        let mut answers = runs.take_while(is_alike).map(|run| run.answer(test));
        answers.find(|&answer| answer != TestAnswer::Unknown).unwrap_or(TestAnswer::Unknown)
    }

    /// Whether a gate has to run again before every clone can judge the tests that `criteria` name.
    pub fn lacks_test_results(&self, name: &str, gate: &Gate, criteria: &[String]) -> bool {
        let mut tests = criteria.iter().filter_map(|text| CriterionCheck::test_of(text));
        tests.any(|test| self.answer(name, gate, test) == TestAnswer::Unknown)
    }

    /// Whether the runs tick a criterion. None for one that is tied to no gate or test.
    pub fn ticks(&self, policy: &Policy, criterion: &str) -> Option<bool> {
        Some(match CriterionCheck::of(criterion)? {
            CriterionCheck::Gate(name) => policy
                .gate(name)
                .is_ok_and(|(name, gate)| self.has_passed(name, gate) == Some(true)),
            CriterionCheck::Test(test) => {
                let answers = policy.gates().map(|(name, gate)| self.answer(name, gate, test));
                let answers: Vec<_> =
                    answers.filter(|&answer| answer != TestAnswer::NotInReport).collect();
                !answers.is_empty() && answers.iter().all(|&answer| answer == TestAnswer::Passed)
            }
        })
    }

    /// The proof that the runs give of work that changes `paths`. None if no gate applies.
    pub fn prove(
        &self,
        policy: &Policy,
        criteria: &[String],
        paths: &[RepoPath],
    ) -> Result<Option<Proof>, Unproven> {
        let required = policy.gates_for(paths, criteria);
        let mut gates = BTreeMap::new();
        for &(name, gate) in &required {
            match self.latest(name, gate) {
                Some(run) if self.has_passed(name, gate) == Some(true) => {
                    gates.insert(name.to_owned(), run.id.clone());
                }
                _ => return Err(Unproven::Gate(name.to_owned())),
            }
        }
        if let Some(unmet) = criteria.iter().find(|text| self.ticks(policy, text) == Some(false)) {
            return Err(Unproven::Criterion(unmet.clone()));
        }
        if gates.is_empty() {
            return match self.failed_command() {
                Some(run) => Err(Unproven::Command(Box::new(run.clone()))),
                None => Ok(None),
            };
        }
        let changes_a_gate = |path: &&RepoPath| {
            **path == *policy::FILE || required.iter().any(|(_, gate)| gate.depends_on(path))
        };
        let touched = paths.iter().filter(changes_a_gate).take(MOST_TOUCHED).cloned().collect();
        Ok(Some(Proof { tree: self.tree.clone(), gates, touched, untested: None }))
    }

    /// A command whose latest run on the tree did not pass.
    fn failed_command(&self) -> Option<&Evidence> {
        let mut latest = BTreeMap::new();
        for Run { evidence, .. } in self.runs.iter().filter(|run| run.evidence.stage != Stage::Base)
        {
            latest.entry(&evidence.command).or_insert(evidence);
        }
        latest.into_values().find(|run| !run.passed)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::examples::{GATED, policy, runs};
    use super::*;

    #[test]
    fn the_latest_run_under_the_present_settings_counts() {
        let fail_first = &format!("{GATED}fail-first = ['tests']");
        let elsewhere = &format!("{GATED}paths = ['docs']");
        for (text, words, expected) in [
            (GATED, "", "gate"),
            (GATED, "pass", "proven"),
            (GATED, "pass fail", "gate"),
            (GATED, "fail pass", "proven"),
            (GATED, "pass interrupted", "proven"),
            (GATED, "redefined", "gate"),
            (GATED, "base", "gate"),
            (fail_first, "pass", "gate"),
            (fail_first, "base pass", "proven"),
            (elsewhere, "", "unchecked"),
            ("", "pass", "unchecked"),
            ("", "pass fail", "command"),
        ] {
            let policy = policy(text);
            let outcome = match runs(&policy, words).prove(&policy, &[], &["src/a.rs".into()]) {
                Ok(Some(_)) => "proven",
                Ok(None) => "unchecked",
                Err(Unproven::Gate(_)) => "gate",
                Err(Unproven::Criterion(_)) => "criterion",
                Err(Unproven::Command(_)) => "command",
            };
            assert_eq!(outcome, expected, "{words} under {text}");
        }
    }

    #[test]
    fn a_criterion_is_ticked_by_its_gate_or_test() {
        let policy = policy(GATED);
        let mut runs = runs(&policy, "pass");
        runs.runs[0].tests = Some(Results::from_text("passed a::opens\nskipped a::closes\n"));
        for (criterion, expected) in [
            ("It reads well", None),
            ("[gate: test]", Some(true)),
            ("[gate: lint]", Some(false)),
            ("[test: opens]", Some(true)),
            ("[test: closes]", Some(false)),
            ("[test: absent]", Some(false)),
        ] {
            assert_eq!(runs.ticks(&policy, criterion), expected, "{criterion}");
        }
    }

    #[test]
    fn without_the_list_of_tests_only_a_recorded_name_is_ticked() {
        let policy = policy(GATED);
        let (name, gate) = policy.gate("test").unwrap();
        let named = |passed| json!([{"name": "opens", "passed": passed}]);
        let [passed, skipped, absent] = [Some(true), Some(false), None].map(named);
        // The latest run's and the earlier run's count of passes and named tests.
        for (tests, is_ticked, must_run_again) in [
            ([(2, &passed), (2, &skipped)], true, false),
            ([(2, &skipped), (2, &passed)], false, false),
            ([(2, &absent), (2, &passed)], false, false),
            ([(2, &json!([])), (2, &passed)], true, false),
            ([(1, &json!([])), (2, &passed)], false, true),
            ([(2, &json!([])), (2, &json!([]))], false, true),
        ] {
            let mut runs = runs(&policy, "pass pass");
            for (run, (passed, named)) in runs.runs.iter_mut().zip(tests) {
                let counts = json!({"passed": passed, "failed": 0, "skipped": 0, "named": named});
                run.evidence.tests = serde_json::from_value(counts).unwrap();
            }
            let criteria = ["[test: opens]".to_owned()];
            assert_eq!(runs.ticks(&policy, &criteria[0]), Some(is_ticked), "{tests:?}");
            assert_eq!(runs.lacks_test_results(name, gate, &criteria), must_run_again, "{tests:?}");
        }
    }

    #[test]
    fn a_pass_beside_a_failure_on_one_tree_is_flaky() {
        for (words, expected) in [
            ("pass", false),
            ("fail pass", true),
            ("pass fail pass", true),
            ("pass fail", false),
            ("interrupted pass", false),
            ("fail redefined", false),
        ] {
            let runs = runs(&policy(GATED), words);
            assert_eq!(runs.is_flaky(&runs.runs[0].evidence), expected, "{words}");
        }
    }
}
