//! What the board keeps of a forge's word on a pull request.

use serde::{Deserialize, Serialize};

use super::text::{some_of, words};
use super::{EventId, Fingerprint, RepoPath, Sha, is_default};

/// Whether the file tells GitHub or GitLab which checks to run.
pub fn defines_checks(path: &RepoPath) -> bool {
    let starts = [".github/workflows/", ".github/actions/", ".gitlab-ci.yml", ".gitlab/ci/"];
    starts.iter().any(|start| path.to_text().starts_with(start))
}

/// How a submission's pull request stands. Each report replaces the one before, so that a check that
/// is run again or a review that is dismissed needs no event of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForgeReport {
    pub number: u64,
    pub state: PullState,
    /// The required checks that failed, or were stopped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed: Vec<String>,
    /// The required checks, once all have passed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passed: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reviews: Vec<ForgeReview>,
}

/// An approval or a request for changes, by somebody with write access.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForgeReview {
    pub by: String,
    pub head: Sha,
    pub print: Fingerprint,
    pub passed: bool,
}

/// A `forge` event that is in force, and its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reported {
    pub event: EventId,
    #[serde(flatten)]
    pub report: ForgeReport,
}

words! {
    /// The first thing that stands between a pull request and its base.
    PullState {
        Merged = "merged",
        Closed = "closed",
        OtherBase = "other-base",
        OtherHead = "other-head",
        /// It has a head that the submission has replaced.
        EarlierHead = "earlier-head",
        Queued = "queued",
        Failed = "failed",
        /// Each check that failed fails on the base too.
        RedBase = "red-base",
        Ejected = "ejected",
        /// It left the queue for a reason that says nothing of the work.
        TakenOut = "taken-out",
        /// Its base is a blocker that has landed, or what the card's target used to be.
        OldBase = "old-base",
        Conflict = "conflict",
        Checking = "checking",
        Stopped = "stopped",
        Stacked = "stacked",
        Draft = "draft",
        NeedsReview = "needs-review",
        Behind = "behind",
        Blocked = "blocked",
        Ready = "ready",
        /// A later version's state.
        #[serde(other)]
        Unknown = "unknown",
    }
}

impl PullState {
    /// Whether it sends the card back for rework.
    pub fn is_setback(self) -> bool {
        matches!(self, Self::Failed | Self::Ejected)
    }

    pub fn needs_person(self) -> bool {
        use PullState::*;
        matches!(self, OtherBase | OtherHead | RedBase | TakenOut | Stopped | Draft)
    }

    /// Whether the forge will move it on with no help.
    pub fn is_in_motion(self) -> bool {
        matches!(self, Self::Checking | Self::Queued)
    }
}

impl ForgeReport {
    /// "pull request 7 failed the required check test"
    pub fn in_words(&self) -> String {
        let failed = some_of(&self.failed);
        let what = match self.state {
            PullState::Merged => "is merged",
            PullState::Closed => "was closed without merging",
            PullState::OtherBase => "is aimed at another branch than the card is for",
            PullState::OtherHead => "has another head than the submitted one",
            PullState::EarlierHead => "does not have the submitted head yet",
            PullState::Queued => "is in the merge queue",
            PullState::Failed => &format!("failed the required check {failed}"),
            PullState::RedBase => &format!("failed {failed}, which fails on its base too"),
            PullState::Ejected => "was ejected from the merge queue",
            PullState::TakenOut => "was taken out of the merge queue",
            PullState::OldBase => "is yet to be aimed at the card's target",
            PullState::Conflict => "conflicts with its base",
            PullState::Checking => "waits for the forge's checks",
            PullState::Stopped => &format!("waits for somebody to run the check {failed}"),
            PullState::Stacked => "waits for the one that it is stacked on",
            PullState::Draft => "is a draft",
            PullState::NeedsReview => "waits for an approval on the forge",
            PullState::Behind => "must be brought up to date with its base",
            PullState::Blocked => "does not meet the rules of its base yet",
            PullState::Ready => "is ready to merge",
            PullState::Unknown => "is in a state that this version does not know",
        };
        format!("pull request {} {what}", self.number)
    }

    /// A required check that fails through the work's own fault, even if somebody merged it anyway.
    pub fn failed_check(&self) -> Option<&str> {
        let is_own_fault = matches!(self.state, PullState::Failed | PullState::Merged);
        self.failed.first().filter(|_| is_own_fault).map(String::as_str)
    }

    /// Whether the forge has checks or comments that the card's next worker must read.
    pub fn asks_for_rework(&self) -> bool {
        self.state.is_setback() || self.reviews.iter().any(|review| !review.passed)
    }
}
