//! What every job shares with the runner.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::Sender;

use super::options::Options;
use crate::error::Result;
use crate::git::Repo;
use crate::model::{AgentRun, CardId, Seconds, Time};
use crate::ops::{Board, Notice};

/// A claim's lease. It is short, so that other machines soon take over from one that has died.
pub const LEASE: Seconds = Seconds(20 * 60);

/// What a job tells the runner.
pub enum Message {
    Notice(Notice),
    Claimed { slot: usize, card: CardId, title: String, worktree: Option<String> },
    Doing { slot: usize, activity: String },
    Ran(AgentRun),
    Ended(Job, Result<Outcome>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    /// Work on a card, or a review, in the slot of this index.
    Slot(usize),
    Land,
    Sync,
    TestTrunk,
}

pub enum Outcome {
    /// No card could be claimed.
    NothingReady,
    /// The commits to review have not been pushed.
    Unreviewable,
    Submitted,
    FailedTry,
    /// The agent hit a usage limit that lasts until then, if it said.
    Limited(Option<Time>),
    Landed(usize),
    Other,
}

pub struct Context<'a> {
    pub options: &'a Options<'a>,

    /// Whoever started it.
    pub user: String,
    /// The tags of all its agents' processes begin with this.
    pub tag: String,
    pub sender: Sender<Message>,
    pub tokens: AtomicU64,
    pub is_winding_down: AtomicBool,
}

impl Context<'_> {
    pub fn send(&self, message: Message) {
        // The runner outlives every job.
        let _ = self.sender.send(message);
    }

    pub fn say(&self, message: String) {
        self.send(Message::Notice(Notice::Info(message)));
    }

    pub fn doing(&self, slot: usize, activity: &str) {
        self.send(Message::Doing { slot, activity: activity.to_owned() });
    }

    /// Whether an agent may be started.
    pub fn may_run(&self) -> bool {
        let tokens = self.tokens.load(Ordering::SeqCst);
        !self.is_winding_down.load(Ordering::SeqCst)
            && self.options.budget.is_none_or(|budget| tokens < budget)
    }

    /// Runs an operation as `actor` in the worktree at `path`, as one command would. No board is
    /// open while an agent runs, so that a slot costs next to no memory.
    pub fn with_board<T>(
        &self,
        path: &Path,
        actor: &str,
        operation: impl FnOnce(&mut Board) -> Result<T>,
    ) -> Result<T> {
        self.in_repo(Repo::open_own_worktree(path)?, actor, operation)
    }

    /// As [`Self::with_board`], where the runner was started.
    pub fn at_home<T>(
        &self,
        actor: &str,
        operation: impl FnOnce(&mut Board) -> Result<T>,
    ) -> Result<T> {
        self.in_repo(Repo::discover()?, actor, operation)
    }

    fn in_repo<T>(
        &self,
        repo: Repo,
        actor: &str,
        operation: impl FnOnce(&mut Board) -> Result<T>,
    ) -> Result<T> {
        let mut board = Board::open(repo)?;
        board.project.act_as(actor);
        board.allow_fetching()?;
        let result = operation(&mut board);
        board.take_notices().into_iter().for_each(|notice| self.send(Message::Notice(notice)));
        result
    }
}
