//! What the local files hold.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::drift::Waiver;
use crate::model::{Card, CardId, EventId, Flag, Sha, Time};

/// The state of the trunk at an audit. The next audit looks only at what has changed since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditCursor {
    /// The trunk's ref.
    pub trunk: String,
    pub tip: Sha,
    /// Where a shallow clone's history ended. Deepening it can settle a question.
    pub cuts: Vec<Sha>,
}

/// The flags that this clone's audits have raised, disputes among them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flags(pub BTreeMap<CardId, Flag>);

impl Flags {
    /// The card's flag, unless its state has been set again since.
    pub fn of(&self, card: &Card) -> Option<&Flag> {
        self.0.get(&card.id).filter(|flag| flag.holds_for(card))
    }
}

/// What this clone looked like when a claim began. Comparing with it shows what the claim has made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClaimBaseline {
    pub claim: EventId,
    /// The ref for the worktree's HEAD.
    pub head: String,
    /// The length of that ref's reflog.
    pub entries: usize,
    /// The reflog's last entry, by which its place is found again after older ones expire.
    pub last: Option<String>,
    /// The branches that existed. A card never follows its worktree onto one of them.
    pub branches: Vec<String>,
    /// The local trunk, if the card began there. Its unpushed commits are then not the card's.
    pub local_trunk: Option<Sha>,
    /// The tip of the card's target.
    #[serde(default)]
    pub target: Option<Sha>,
    /// What these reach is somebody else's: other cards' work, and other branches of a remote.
    #[serde(default)]
    pub others: Vec<Sha>,
    /// Commits that are the card's, although `others` reach them.
    #[serde(default)]
    pub own: Vec<Sha>,
    /// When it was recorded, if later than the claim. Each delivery but the last begins a new baseline.
    #[serde(default)]
    pub since: Option<Time>,
    pub start: WorktreeHistory,
    /// The history as a hook last saw it, for when the worktree and its reflog are gone.
    pub seen: Option<WorktreeHistory>,
}

/// Where a card's worktree has been since its claim began, and what it made there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorktreeHistory {
    /// A branch, or the revision at which HEAD was detached.
    pub branch: Option<String>,
    /// The commits that git says that it made there.
    pub made: Vec<Sha>,
    /// The commits to which another tool moved HEAD there.
    #[serde(default)]
    pub moved_to: Vec<Sha>,
    /// Commits that only give a new message to one of the trunk's.
    #[serde(default)]
    pub reworded: Vec<Sha>,
    /// The last commit checked out on the branch.
    pub tip: Option<Sha>,
    /// A branch that is not the card's, on which the worktree made commits.
    #[serde(rename = "strayed")]
    pub other_branch: Option<String>,
    /// The commits made on other branches than the trunk. They count if the card's branch takes them in.
    #[serde(default, rename = "aside")]
    pub made_elsewhere: Vec<Sha>,
}

impl WorktreeHistory {
    pub fn has_commits(&self) -> bool {
        !self.made.is_empty() || !self.moved_to.is_empty()
    }
}

/// What this clone remembers of a remote's board.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RemoteMemory {
    /// The tracking ref as it was last joined.
    pub joined: Option<Sha>,
    /// The newest commit that the remote is known to have had.
    pub published: Option<Sha>,
    /// Another tool has rewritten this clone's log and the tracking ref alike, and `published` with them.
    #[serde(default)]
    pub is_rewritten_here: bool,
}

/// This clone's latest fetch.
#[derive(Default, Serialize, Deserialize)]
pub struct LastFetch {
    /// Each fetch has a higher number than the one before.
    pub number: u64,
    /// What it fetched, once it has succeeded.
    pub refspecs: Vec<String>,
}

/// How much of a GitHub repository's issues this clone has imported. The times are GitHub's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImportMark {
    /// The repository's host and id. The mark does not hold for another that has taken its name.
    pub repository: Option<String>,
    /// The board has every issue that was last changed before this time, except those that are `pending`.
    pub issues_since: Option<Time>,
    /// The same for the edits of comments.
    pub comments_since: Option<Time>,
    /// The numbers of the issues to read again, whether or not they change.
    pub pending: BTreeSet<u64>,
    /// The board's last event after the import. The mark holds only for a board that has it.
    pub last_event: Option<EventId>,
}

/// What one conversation of a coding agent has been told. Losing it costs a repeated warning.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionMemory {
    /// The warnings and knowledge files that the model has had.
    #[serde(rename = "told")]
    pub shown: BTreeSet<String>,
    /// Text for an agent that can only hear it after the tool has run.
    pub pending: Vec<String>,
    /// The model's context was compacted, and it has not been briefed since.
    pub needs_brief: bool,
    /// The size of that context when it was last seen, for an agent that does not say when it compacts.
    pub context_tokens: u64,
    /// By action: how often it failed, and on which tree.
    pub failures: BTreeMap<String, (usize, Sha)>,
    /// Hides an action in the hash by which a finding names it. It is random, from the first failure on.
    pub salt: String,
    /// By action: what a person approves by letting it run.
    pub asked: BTreeMap<String, Vec<(CardId, Waiver)>>,
    /// By claim: how often the agent was reminded of it when it stopped.
    pub reminders: BTreeMap<String, u32>,
}
