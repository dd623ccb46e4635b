//! What the board saw when it ran a command, and what a submission rests on.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::coverage::UntestedBlob;
use super::text::words;
use super::{EventId, RepoPath, Sha, is_default};

/// One run of a command. Unless the policy shares output, it holds no text that the command printed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// None for a command given on the command line.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gate: Option<String>,
    /// A hash of the gate's settings. Evidence counts only for the gate as it was run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub definition: Option<String>,
    pub command: String,
    /// The tree that was tested, uncommitted changes included.
    pub tree: Sha,
    pub stage: Stage,
    #[serde(flatten)]
    pub ending: Ending,
    pub millis: u64,
    /// Whether the run shows what its stage asks for.
    pub passed: bool,
    /// The queue was looking for the cause of this failure, so it counts against no tree and no card.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tentative: bool,
    /// Why not, where the exit code does not say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub problem: Option<String>,
    pub stdout: StreamSummary,
    pub stderr: StreamSummary,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tests: Option<TestCounts>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub metrics: BTreeMap<String, f64>,
}

words! {
    /// What a run was for.
    Stage {
        /// The work itself.
        Work = "work",
        /// The card's base with the tests of `tree`, which must fail there.
        Base = "base",
        /// The result of merging the work into the trunk.
        Merge = "merge",
        Trunk = "trunk",
        /// A later version's stage. Such a run proves nothing here.
        #[serde(other)]
        Unknown = "unknown",
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit: Option<i32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub signal: Option<i32>,
    /// Why the board stopped it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stopped: Option<Stop>,
}

words! {
    Stop {
        Timeout = "timeout",
        Interrupt = "interrupt",
        /// A later version's reason.
        #[serde(other)]
        Unknown = "unknown",
    }
}

impl Ending {
    pub fn is_success(self) -> bool {
        self.exit == Some(0) && self.stopped.is_none()
    }

    /// The exit code that a shell, or `timeout`, would give.
    pub fn code(self) -> u8 {
        match (self.stopped, self.exit) {
            (Some(Stop::Timeout), _) => 124,
            (Some(Stop::Interrupt), _) => 130,
            (Some(Stop::Unknown), _) => 1,
            (None, Some(exit)) => u8::try_from(exit).unwrap_or(1),
            (None, None) => 128_u8.saturating_add(self.signal.unwrap_or(0) as u8),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.stopped, self.exit) {
            (Some(Stop::Timeout), _) => f.write_str("timed out"),
            (Some(Stop::Interrupt), _) => f.write_str("interrupted"),
            (Some(Stop::Unknown), _) => f.write_str("stopped"),
            (None, Some(exit)) => write!(f, "exit {exit}"),
            (None, None) => write!(f, "signal {}", self.signal.unwrap_or(0)),
        }
    }
}

/// The size and hash of all that a command wrote to one stream. Only its head and tail are stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StreamSummary {
    pub bytes: u64,
    /// Left out unless the stream is on the board unmasked, since it would confirm a guess.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blake3: Option<String>,
}

/// The totals of a run's test reports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// The first few that failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failures: Vec<String>,
    /// The results of the tests that criteria name, where the list of all tests is not on the board.
    #[serde(default, skip_serializing_if = "is_default")]
    pub named: Vec<NamedTest>,
}

/// The result of the tests that a criterion's `[test: NAME]` means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedTest {
    /// As the criterion spells it.
    pub name: String,
    /// Whether all of them passed. None if the report has no such test.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passed: Option<bool>,
}

impl Evidence {
    /// A run that somebody interrupted says nothing about its tree.
    pub fn was_interrupted(&self) -> bool {
        self.ending.stopped == Some(Stop::Interrupt)
    }

    /// Whether the run counts for or against its tree.
    pub fn judges_its_tree(&self) -> bool {
        self.tested_its_tree() && !self.tentative
    }

    /// Whether the run tested `tree` itself, to the end or to its time limit.
    pub fn tested_its_tree(&self) -> bool {
        matches!(self.stage, Stage::Work | Stage::Merge | Stage::Trunk) && !self.was_interrupted()
    }

    /// Whether it printed anything, or reported any test.
    pub fn has_output(&self) -> bool {
        let has_tests =
            |tests: &TestCounts| tests.passed > 0 || tests.failed > 0 || tests.skipped > 0;
        self.stdout.bytes > 0 || self.stderr.bytes > 0 || self.tests.as_ref().is_some_and(has_tests)
    }

    /// The gate's name, or else the command.
    pub fn name(&self) -> &str {
        self.gate.as_deref().unwrap_or(&self.command)
    }

    /// "exit 0, 12 passed, 1 skipped"
    pub fn summary(&self) -> String {
        let mut summary = self.ending.to_string();
        if let Some(TestCounts { passed, failed, skipped, .. }) = self.tests {
            for (count, what) in [(passed, "passed"), (failed, "failed"), (skipped, "skipped")] {
                if count > 0 {
                    summary += &format!(", {count} {what}");
                }
            }
        }
        for (name, value) in &self.metrics {
            summary += &format!(", {name} {value}");
        }
        if let Some(problem) = &self.problem {
            summary += &format!("; {problem}");
        }
        summary
    }
}

/// The record that `done` found every required gate passing on a submission's tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub tree: Sha,
    /// The passing evidence of each gate that applied.
    pub gates: BTreeMap<String, EventId>,
    /// Files that the work changes and that those gates run or protect.
    #[serde(default, skip_serializing_if = "is_default")]
    pub touched: Vec<RepoPath>,
    /// The changes that no test ran. None if that was not measured.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untested: Option<Vec<UntestedBlob>>,
}

/// What ticks an acceptance criterion, whose text may end in `[gate: NAME]` or `[test: NAME]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CriterionCheck<'a> {
    Gate(&'a str),
    Test(&'a str),
}

impl<'a> CriterionCheck<'a> {
    pub fn of(criterion: &'a str) -> Option<Self> {
        let inner = criterion.trim_end().strip_suffix(']')?;
        let lower = inner.to_ascii_lowercase();
        let gate = lower.rfind("[gate:");
        let test = lower.rfind("[test:");
        let name = inner[gate.max(test)? + "[gate:".len()..].trim();
        Some(if gate > test { Self::Gate(name) } else { Self::Test(name) })
    }

    /// The test that a criterion names, if it names one.
    pub fn test_of(criterion: &'a str) -> Option<&'a str> {
        match Self::of(criterion)? {
            Self::Test(name) => Some(name),
            Self::Gate(_) => None,
        }
    }
}
