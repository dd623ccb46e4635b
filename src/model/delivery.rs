//! A card's work on its way to the trunk.

use serde::{Deserialize, Serialize};

use super::{
    EventId, Fingerprint, ForgeReport, Observation, Proof, Pull, PullStatus, RepoPath, Reported,
    Sha, State, Time, is_default,
};

/// One piece of a card's work: what its worker submitted, and what an observer then saw of it.
///
/// A `submit` event begins a delivery, and a later one replaces it, unless the first said that more
/// would follow. Work that reaches the trunk
/// with no `submit` has a delivery too, with only an observation. Evidence belongs to the
/// submission's tree and reviews to its fingerprint, so both carry over to an equal submission.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    #[serde(default, skip_serializing_if = "is_default")]
    pub submission: Option<Submission>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub observation: Option<Observed>,
    /// The branch that it is for, if not the trunk.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<String>,
}

impl Delivery {
    /// Whether the card has more work after this.
    pub fn has_more(&self) -> bool {
        self.submission.as_ref().is_some_and(|submission| submission.more)
    }
    /// The `submit` or `progress` event that describes the work to look for on the trunk.
    pub fn subject(&self) -> Option<&EventId> {
        match &self.observation {
            Some(observed) => Some(&observed.seen.subject),
            None => self.submission.as_ref().map(|submission| &submission.id),
        }
    }

    /// Its submission, if `event` is the `submit` that made it.
    pub fn submission_named(&self, event: &EventId) -> Option<&Submission> {
        self.submission.as_ref().filter(|submission| submission.id == *event)
    }

    /// Whether `event` is its submission, or describes the work that was observed.
    pub fn is_described_by(&self, event: &EventId) -> bool {
        self.submission_named(event).is_some() || self.subject() == Some(event)
    }

    /// `submitted` until it is observed, and then what was observed.
    pub fn state(&self) -> State {
        self.observation.as_ref().map_or(State::Submitted, |observed| observed.seen.state)
    }
}

/// What a card keeps of a `submit` event. The event itself has the whole description of the work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub id: EventId,
    pub actor: String,
    pub at: Time,
    pub branch: Option<String>,
    pub head: Sha,
    pub commits: usize,
    /// The fingerprint of the whole change, which a plain rebase leaves as it is.
    pub print: Fingerprint,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pr: Option<u64>,
    /// What the forge last said of its pull request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pull: Option<Pull>,
    /// How that pull request last stood, at this head.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forge: Option<Reported>,
    /// Its head came from the branch of its pull request, which the worker's may be behind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fetched: bool,
    /// Somebody named the commits with `--commit`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub told: bool,
    /// None where no gate applied: the work is unchecked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proof: Option<Proof>,
    /// Gates apply, and have not passed on this work: it changed after `done`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unproven: bool,
    /// More of the card's work is to follow.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more: bool,
    /// The branch has gained commits since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outdated: bool,
    /// The run that stopped the last `land` of this submission.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed_landing: Option<FailedLanding>,
    /// Why the last `land` of this submission could not merge it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conflict: Option<Conflict>,
    /// Why else it cannot land as it is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sent_back: Option<SentBack>,
    /// Why `work` or `land` has left it to a person.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stuck: Option<String>,
}

impl Submission {
    /// The event by which `land` or the forge has sent this submission back: a conflict, a failed run, a
    /// `send-back`, a failed check or an ejection from a merge queue.
    pub fn setback(&self) -> Option<&EventId> {
        let failure = self.failed_landing.as_ref().filter(|failure| !failure.trunk_is_red);
        let conflict = self.conflict.as_ref().map(|conflict| &conflict.event);
        let forge = self.forge.as_ref().filter(|it| it.report.state.is_setback());
        let other = self.sent_back.as_ref().map(|sent_back| &sent_back.event);
        conflict
            .or(other)
            .or(failure.map(|failure| &failure.evidence))
            .or(forge.map(|it| &it.event))
    }

    pub fn report(&self) -> Option<&ForgeReport> {
        self.forge.as_ref().map(|reported| &reported.report)
    }

    /// Whether it has gone to a forge, even if its pull request has been closed there.
    pub fn has_pull(&self) -> bool {
        self.pr.is_some() || self.pull.is_some()
    }

    /// Its pull request: the one that was last seen unless that was closed, or else the linked one.
    pub fn pull_number(&self) -> Option<u64> {
        let seen = self.pull.as_ref().filter(|pull| pull.status != PullStatus::Closed);
        seen.map(|pull| pull.number).or(self.pr)
    }
}

/// The files in which a submission conflicts with the trunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    pub paths: Vec<RepoPath>,
    pub event: EventId,
}

/// What a card keeps of a `send-back` event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SentBack {
    pub reason: String,
    pub event: EventId,
}

/// A gate that failed on a submission's merge with the trunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedLanding {
    pub gate: String,
    pub evidence: EventId,
    /// The gate failed on the trunk alone too, so the work is not at fault.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trunk_is_red: bool,
}

/// An `observe` event that is in force, and its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub id: EventId,
    #[serde(flatten)]
    pub seen: Observation,
}

/// A reviewer's judgement of one change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub actor: String,
    /// The head that the reviewer read.
    pub head: Sha,
    pub passed: bool,
    /// The fingerprint of the change. The review holds for every head that makes this change.
    pub print: Fingerprint,
    /// It was written in format 1, when a review applied to one head only.
    #[serde(default, skip_serializing_if = "is_default")]
    pub format_1: bool,
    /// The pull request on which it was given. The forge can take such a review back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pull: Option<u64>,
}
