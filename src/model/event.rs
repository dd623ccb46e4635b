//! The events that the log holds. `book/src/storage.md` specifies each.

use serde::{Deserialize, Serialize};

use super::text::words;
use super::{
    AgentRun, CardId, EventId, Evidence, Fingerprint, ForgeReport, Method, Proof, RepoPath,
    Seconds, Sha, Source, State, Time, Work, is_default,
};
use super::{drift, workflow};

/// One thing that happened, to one card or to the board.
///
/// The board is a log of events, each a line of JSON in a commit's message. An event is never
/// changed, except by a redaction. Everything else, cards included, is computed by folding the
/// events in the log's order; `at` plays no part in that order. Two clones can write events that
/// contradict each other. Both stay in the log, and the later one then does not apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    #[serde(flatten)]
    pub action: Action,
    #[serde(default, skip_serializing_if = "is_default")]
    pub card: Option<CardId>,
    pub id: EventId,
    #[serde(default)]
    pub at: Time,
    pub actor: String,
    /// An opaque name of the worktree that wrote it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub worktree: Option<String>,
    /// The code commit checked out there; none on an unborn branch.
    #[serde(default)]
    pub origin: Option<Sha>,
}

/// What an event does.
///
/// `over` names the event whose effect the author saw and means to replace. If another event has
/// replaced that first, this one does not apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Action {
    /// Records which branch is the trunk.
    Trunk {
        branch: String,
        #[serde(default, skip_serializing_if = "is_default")]
        remote: Option<TrunkRemote>,
        /// Nobody chose this: it only adds the remote on which a clone found the trunk.
        #[serde(default, skip_serializing_if = "is_default")]
        found: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        over: Option<EventId>,
    },
    Create(Box<Draft>),
    Edit {
        #[serde(flatten)]
        field: Field,
        #[serde(default, skip_serializing_if = "is_default")]
        over: Option<EventId>,
    },
    EditList {
        list: List,
        #[serde(default, skip_serializing_if = "is_default")]
        add: Vec<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        remove: Vec<String>,
    },
    Note {
        text: String,
    },
    Start(Start),
    /// A sign of life and nothing else.
    Renew {
        claim: EventId,
        /// The time of the holder's commit, if somebody else renews the claim on seeing it.
        #[serde(default, skip_serializing_if = "is_default")]
        seen: Option<Time>,
    },
    /// Work that was seen on a claim and is not submitted.
    Progress {
        claim: EventId,
        work: Box<Work>,
    },
    Submit(Submit),
    Observe(Observation),
    /// What the forge said of a submission's pull request.
    PullRequest {
        submission: EventId,
        #[serde(flatten)]
        pull: Pull,
    },
    /// How a submission's pull request stands: its checks, its reviews and its place in a queue.
    Forge {
        submission: EventId,
        #[serde(flatten)]
        report: ForgeReport,
    },
    Evidence(Box<Evidence>),
    /// `work` ran an agent on the card.
    Run(Box<AgentRun>),
    /// A submission cannot land until its worker changes it, for another reason than a conflict or
    /// one of the trunk's gates.
    SendBack {
        submission: EventId,
        reason: String,
    },
    /// `work` or `land` can get a submission no further, and nothing else says so to a person.
    Stuck {
        submission: EventId,
        reason: String,
    },
    /// A submission does not merge with the trunk.
    Conflict {
        submission: EventId,
        /// The tip of the trunk, or of the work's target.
        trunk: Sha,
        paths: Vec<RepoPath>,
    },
    Review {
        head: Sha,
        /// The fingerprint of the change that was reviewed. Format 1 has none, and goes by `head`.
        #[serde(default, skip_serializing_if = "is_default")]
        print: Option<Fingerprint>,
        passed: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        text: Option<String>,
    },
    /// Finishes a card on somebody's word.
    Close {
        over: EventId,
        how: Closing,
        reason: String,
        /// The old trunk commit that somebody named as the card's work.
        #[serde(default, skip_serializing_if = "is_default")]
        commit: Option<Sha>,
    },
    Finding(drift::RecordedFinding),
    Waive(drift::Waiver),
    Step(workflow::StepMove),
    /// Begins an epoch, in which these events have had text or output blanked.
    Redact {
        events: Vec<EventId>,
        /// Those of them that were blanked whole. Format 1 did not say.
        #[serde(default, skip_serializing_if = "is_default")]
        whole: Option<Vec<EventId>>,
    },
    Hold {
        over: EventId,
        reason: String,
        /// `reason` is a question for a person.
        #[serde(default, skip_serializing_if = "is_default")]
        question: bool,
    },
    Release {
        over: EventId,
        /// The try failed, and `reason` is its error.
        #[serde(default, skip_serializing_if = "is_default")]
        failed: bool,
        /// The try failed while the trunk was red, so it does not count. `reason` is its error.
        #[serde(default, skip_serializing_if = "is_default")]
        red_trunk: bool,
        /// `reason` answers what the card was held for.
        #[serde(default, skip_serializing_if = "is_default")]
        answer: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        reason: Option<String>,
    },
    Drop {
        over: EventId,
        reason: String,
    },
    Reopen {
        over: EventId,
        #[serde(default, skip_serializing_if = "is_default")]
        reason: Option<String>,
    },
    /// Written by a later version: kept in the log, and skipped.
    #[serde(other)]
    Unknown,
}

impl Action {
    /// A `release` that is neither a failure nor an answer.
    pub fn release(over: EventId, reason: Option<String>) -> Self {
        Self::Release { over, reason, failed: false, red_trunk: false, answer: false }
    }

    /// Ends a claim's lease, by dating its last sign of life in 1970.
    pub fn end_lease(claim: EventId) -> Self {
        Self::Renew { claim, seen: Some(Time(0)) }
    }
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Trunk { .. } => "trunk",
            Self::Create(_) => "create",
            Self::Edit { .. } => "edit",
            Self::EditList { .. } => "edit-list",
            Self::Note { .. } => "note",
            Self::Start(_) => "start",
            Self::Renew { .. } => "renew",
            Self::Progress { .. } => "progress",
            Self::Submit(_) => "submit",
            Self::Observe(_) => "observe",
            Self::PullRequest { .. } => "pull-request",
            Self::Forge { .. } => "forge",
            Self::Evidence(_) => "evidence",
            Self::Run(_) => "run",
            Self::Stuck { .. } => "stuck",
            Self::SendBack { .. } => "send-back",
            Self::Conflict { .. } => "conflict",
            Self::Review { .. } => "review",
            Self::Close { .. } => "close",
            Self::Finding(_) => "finding",
            Self::Waive(_) => "waive",
            Self::Step(_) => "step",
            Self::Redact { .. } => "redact",
            Self::Hold { .. } => "hold",
            Self::Release { .. } => "release",
            Self::Drop { .. } => "drop",
            Self::Reopen { .. } => "reopen",
            Self::Unknown => "unknown",
        }
    }

    /// The oldest format whose programs may go on writing to a board that has this event.
    ///
    /// A program of format 1 would forget a review after a rebase, confirm work that is `landed`
    /// because it lacks a proof or a review, and call outlived work reverted. It knows of one delivery,
    /// for the trunk, and hands an assigned card to anybody.
    pub fn oldest_writer(&self) -> u32 {
        match self {
            Self::Trunk { remote: Some(TrunkRemote { address: Some(_), .. }), .. } => 2,
            Self::Review { print: Some(_), .. } | Self::Forge { .. } => 2,
            Self::Submit(Submit { fetched: true, .. }) => 2,
            Self::Submit(Submit { more: true, .. })
            | Self::Edit { field: Field::Target(_) | Field::Assignee(_), .. } => 2,
            Self::Create(draft) if draft.target.is_some() || draft.assignee.is_some() => 2,
            Self::Observe(seen) if seen.lacks.is_some() || seen.removed_by.is_some() => 2,
            _ => 1,
        }
    }

    /// The work that the event describes.
    pub fn work(&self) -> Option<&Work> {
        match self {
            Self::Progress { work, .. } | Self::Submit(Submit { work, .. }) => Some(work),
            _ => None,
        }
    }
}

/// The repository whose branch is the trunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrunkRemote {
    /// The remote's name in the clone that recorded it.
    pub name: String,
    /// Its host and path. None if it is the repository that has the board.
    #[serde(default, skip_serializing_if = "is_default")]
    pub address: Option<String>,
}

/// A new card's fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub title: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub body: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: Option<u8>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scope: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub criteria: Vec<String>,
    /// Links that do not block.
    #[serde(default, skip_serializing_if = "is_default")]
    pub related: Vec<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub discovered_from: Vec<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub duplicate_of: Vec<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub due: Option<Time>,
    /// It is not ready before this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub defer: Option<Time>,
    /// How many changed lines are expected.
    #[serde(default, skip_serializing_if = "is_default")]
    pub size: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub workflow: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub assignee: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<Source>,
    /// Imported fields that have no place of their own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extra: serde_json::Map<String, serde_json::Value>,
    /// The trunk's tip when the card was added. What it reaches is older than the card.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trunk: Option<Sha>,
}

/// A field that holds one value, so that two edits of it conflict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "field", content = "value", rename_all = "kebab-case")]
pub enum Field {
    Title(String),
    Body(String),
    Priority(u8),
    Parent(Option<CardId>),
    Due(Option<Time>),
    Defer(Option<Time>),
    Size(Option<u32>),
    Workflow(Option<String>),
    Target(Option<String>),
    Assignee(Option<String>),
    Source(Option<Source>),
    Extra(serde_json::Map<String, serde_json::Value>),
}

impl Field {
    pub const NAMES: [&str; 12] = [
        "title", "body", "priority", "parent", "due", "defer", "size", "workflow", "target",
        "assignee", "source", "extra",
    ];
    pub fn name(&self) -> &'static str {
        match self {
            Self::Title(_) => "title",
            Self::Body(_) => "body",
            Self::Priority(_) => "priority",
            Self::Parent(_) => "parent",
            Self::Due(_) => "due",
            Self::Defer(_) => "defer",
            Self::Size(_) => "size",
            Self::Workflow(_) => "workflow",
            Self::Target(_) => "target",
            Self::Assignee(_) => "assignee",
            Self::Source(_) => "source",
            Self::Extra(_) => "extra",
        }
    }
}

words! {
    /// A field that holds a set, so that edits of it never conflict.
    List {
        Labels = "labels",
        After = "after",
        Scope = "scope",
        Criteria = "criteria",
        Related = "related",
        DiscoveredFrom = "discovered-from",
        DuplicateOf = "duplicate-of",
    }
}

/// A claim on a card. The event's id names the claim.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub over: EventId,
    /// In a takeover, the holder's last sign of life that the author saw.
    #[serde(default, skip_serializing_if = "is_default")]
    pub life: Option<EventId>,
    pub lease: Seconds,
    #[serde(default, skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    /// The trunk's tip at the time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trunk: Option<Sha>,
}

/// A submission. The event's id names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submit {
    pub claim: EventId,
    /// The submission that this one replaces after an amend or a rebase.
    #[serde(default, skip_serializing_if = "is_default")]
    pub follows: Option<EventId>,
    /// It follows the branch of its pull request, which the worker's own branch may be behind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fetched: bool,
    /// More of the card's work is to follow, as another delivery.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more: bool,
    /// The subject of the earlier delivery that this one takes the place of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replaces: Option<EventId>,
    /// Who ran the command, where they submitted in the name of the card's worker.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<String>,
    pub work: Box<Work>,
    /// The number of its pull request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pr: Option<u64>,
    /// None where no gate applied.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proof: Option<Proof>,
    /// Gates apply, and have not passed on this work: it changed after `done`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unproven: bool,
}

/// What an audit saw on the trunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// The `submit` or `progress` event whose work was seen.
    pub subject: EventId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub supersedes: Option<EventId>,
    /// `done`, `landed` or `reverted`.
    pub state: State,
    pub method: Method,
    /// The commit that landed or undid the work; after a rewrite, the landing that was lost.
    pub commit: Sha,
    /// When that commit was made.
    pub committed: Time,
    /// The trunk's tip as the observer had it.
    pub trunk: Sha,
    /// For work that has a target, whose tip `trunk` then is: the trunk commit whose policy applied.
    #[serde(default, skip_serializing_if = "is_default")]
    pub policy: Option<Sha>,
    /// The head that the forge merged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub merged_head: Option<Sha>,
    /// For a submission that is `landed` and not `done`: the kind of thing that it lacked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lacks: Option<String>,
    /// For work that was outlived: the commit that removed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removed_by: Option<Sha>,
    /// For a `revert`: whether the commit says that it is one. Format 1 does not record this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub declared: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub status: PullStatus,
    pub opened: Time,
}

words! {
    PullStatus {
        Open = "open",
        Closed = "closed",
        Merged = "merged",
        /// A later version's status.
        #[serde(other)]
        Unknown = "unknown",
    }
}

words! {
    /// How a card came to be closed.
    Closing {
        Force = "force",
        NoCode = "no-code",
        /// Its box is ticked in a plan on the trunk.
        Plan = "plan",
        /// It is a plan's heading, and its parts are finished.
        Parts = "parts",
        Import = "import",
        /// A later version's way of closing a card.
        #[serde(other)]
        Unknown = "unknown",
    }
}
