//! What can be done to a board, and by whom.

use std::fmt;

pub const ACTORS: [&str; 4] = ["ana", "ben", "cy", "dee"];
pub const CLONES: usize = 2;
/// Worktrees are numbered through all clones: 0 and 1 are in the first, 2 and 3 in the second.
pub const WORKTREES: usize = 2 * CLONES;

/// An actor in a worktree. A claim belongs to the two together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Worker {
    pub actor: &'static str,
    pub worktree: usize,
}

impl Worker {
    /// The actor who usually works in this worktree.
    pub fn at(worktree: usize) -> Self {
        Self { actor: ACTORS[worktree], worktree }
    }

    pub fn clone_number(self) -> usize {
        self.worktree / 2
    }

    /// Only the first clone has the board's git hooks, so that both ways of working are tried.
    pub fn has_hooks(self) -> bool {
        self.clone_number() == 0
    }
}

impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in worktree {}", self.actor, self.worktree)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Command {
    /// Cards are numbered from 0, in the order in which they were added.
    Add {
        after: Option<usize>,
    },
    StartNext,
    Card(usize, Action),
    /// Commits a new `.board.toml` on the trunk.
    SetPolicy(Policy),
    /// Moves to the worker's clone. The clone that was in use pushes its branches and syncs, and
    /// the worker's then fetches. Unless `only_fetch`, it also syncs.
    Sync {
        only_fetch: bool,
    },
    /// Lets time pass. It is always enough for every lease to run out.
    Wait {
        hours: u32,
    },
    DeleteIndex,
}

impl Command {
    /// Whether it adds an event in its worker's name, if it succeeds.
    pub fn writes_to_board(self) -> bool {
        use Action::{Amend, Commit, Merge, Rebase, Remove, Revert, Reword, Verdict};
        match self {
            Self::Add { .. } | Self::StartNext => true,
            Self::Card(_, Commit | Amend | Reword | Rebase | Merge { .. } | Revert | Remove) => {
                false
            }
            Self::Card(_, action) => action != Verdict,
            Self::SetPolicy(_) | Self::Sync { .. } | Self::Wait { .. } | Self::DeleteIndex => false,
        }
    }
}

/// Something that is done to one card, or to its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    /// `start ID`, on a new branch.
    Start(Base),
    Note,
    Done,
    /// `done --commit`, naming a commit that was on the trunk before any card existed.
    DoneWithOldCommit,
    DoneWithNoCode,
    Review {
        passed: bool,
    },
    Verdict,
    Land {
        squash: bool,
    },
    Hold {
        force: bool,
    },
    Release {
        force: bool,
    },
    Drop {
        force: bool,
    },
    Reopen,

    // The holder does these with git, on the card's branch.
    /// Adds a file in a new commit.
    Commit,
    /// Adds a file to the last commit.
    Amend,
    /// Changes only the last commit's message.
    Reword,
    /// Rebases onto the trunk, which has just gained an unrelated commit.
    Rebase,

    // These are done to the remote's trunk, with git alone.
    Merge {
        squash: bool,
    },
    /// `git revert` of the commit that landed the work.
    Revert,
    /// Deletes the work's files, in a commit that speaks of no revert.
    Remove,
}

/// Where the branch for a new claim begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Base {
    Trunk,
    /// The trunk as it was before any card existed.
    OldTrunk,
    /// The head of the card's previous attempt, whose commits become part of the new work.
    EarlierAttempt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Policy {
    ReviewOptional,
    ReviewRequired,
    Unreadable,
}
