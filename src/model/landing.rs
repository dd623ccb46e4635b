//! What a branch's history says about a piece of work.

use serde::{Deserialize, Serialize};

use super::id::Sha;
use super::is_default;
use super::path::RepoPath;
use super::text::words;

words! {
    /// How much of a piece of work is on a branch.
    Presence {
        Landed = "landed",
        Reverted = "reverted",
        Partial = "partial",
        Absent = "absent",
        Unknown = "unknown",
    }
}

words! {
    /// How work arrived on a branch, or left it.
    Method {
        /// The head is an ancestor of the trunk.
        Ancestry = "ancestry",
        /// Every commit has an equal on the trunk.
        Rebase = "rebase",
        /// The whole change has an equal on the trunk.
        Squash = "squash",
        /// Merging the head adds nothing to a trunk commit, and did add something before it.
        Replay = "replay",
        /// The forge merged the submitted head.
        Forge = "forge",
        /// The forge merged a head that descends from the submitted one.
        Amended = "amended",
        /// A trunk commit undid the change.
        Revert = "revert",
        /// The trunk was rewritten without the change.
        Rewrite = "rewrite",
        /// A later version's method, which this one cannot derive again.
        #[serde(other)]
        Unknown = "unknown",
    }
}

words! {
    /// Why a clone cannot tell whether work has landed.
    Doubt {
        /// The clone is shallow, and the answer may lie beyond its cut.
        Shallow = "shallow",
        /// The clone is partial, and lacks files or trees of the trunk's history.
        MissingObjects = "missing_objects",
        /// The clone lacks the work's own commits, as is usual before its branch is fetched.
        MissingCommits = "missing_commits",
        /// Another clone has seen a later trunk than this one has.
        Behind = "behind",
        /// Only the forge knows, and it was not asked or did not answer.
        Forge = "forge",
        /// The policy that decides cannot be read.
        Policy = "policy",
        /// A later version of `git board` wrote something that this one does not understand.
        LaterVersion = "later_version",
    }
}

/// The answer to "is this work on that branch?".
///
/// `verdict` is the answer in one word. The other fields say which commit it rests on, or why the
/// clone cannot tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub verdict: Presence,
    pub method: Option<Method>,
    /// The trunk commit that landed the work, or that undid it.
    pub commit: Option<Sha>,
    /// The paths whose changes the trunk lacks, where only part of the work landed or was undone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing: Vec<RepoPath>,
    /// For reverted work: the commit that undid it says that it is a revert.
    #[serde(default, skip_serializing_if = "is_default")]
    pub declared: bool,
    /// For landed work that was outlived: the commit that later removed it, or a part of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removed_by: Option<Sha>,
    /// For work that was not found: a trunk commit that looks like an edited copy of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub likely: Option<Sha>,
    /// Why, where the verdict alone would puzzle.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// For an unknown verdict: the kind of cause.
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubt: Option<Doubt>,
    /// The command that would settle the question.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remedy: Option<String>,
    /// Every path under which the trunk has had the work's files.
    #[serde(skip)]
    pub paths: Vec<RepoPath>,
    /// The merge that brought the head in and left some or all of its change out.
    #[serde(skip)]
    pub dropped_by: Option<Sha>,
}

impl Landing {
    pub fn new(verdict: Presence) -> Self {
        Self {
            verdict,
            method: None,
            commit: None,
            missing: Vec::new(),
            declared: false,
            removed_by: None,
            likely: None,
            reason: None,
            doubt: None,
            remedy: None,
            paths: Vec::new(),
            dropped_by: None,
        }
    }

    /// The work landed with `commit`, or was undone by it.
    pub fn by(verdict: Presence, method: Method, commit: Sha) -> Self {
        Self { method: Some(method), commit: Some(commit), ..Self::new(verdict) }
    }

    pub fn because(verdict: Presence, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::new(verdict) }
    }

    pub fn unknown(doubt: Doubt, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            doubt: Some(doubt),
            remedy: Some(remedy.into()),
            ..Self::because(Presence::Unknown, reason)
        }
    }

    pub fn shallow() -> Self {
        Self::unknown(Doubt::Shallow, "this clone's history is cut short", "git fetch --unshallow")
    }

    pub fn missing_objects() -> Self {
        let reason = "this clone lacks files that would show it";
        Self::unknown(Doubt::MissingObjects, reason, "git fetch --refetch --no-filter")
    }

    /// Whether the verdict is unknown because the clone lacks some of the trunk's own history.
    pub fn lacks_history(&self) -> bool {
        matches!(self.doubt, Some(Doubt::Shallow | Doubt::MissingObjects))
    }

    /// Whether the work was on the trunk and a commit took all or some of it off again.
    pub fn is_undone(&self) -> bool {
        self.method == Some(Method::Revert)
    }
}
