//! What every job shares with the runner.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, PoisonError};

use super::options::Options;
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::model::{CardId, Seconds, Time};
use crate::ops::{Board, Notice};

/// A claim's lease. It is short, so that other machines soon take over from one that has died.
pub const LEASE: Seconds = Seconds(20 * 60);

/// What a job tells the runner.
pub enum Message {
    Notice(Notice),
    Claimed {
        slot: usize,
        card: CardId,
        title: String,
        worktree: Option<String>,
    },
    Doing {
        slot: usize,
        activity: String,
    },
    /// An agent has ended.
    Ran,
    Spent {
        tokens: u64,
        cost: Option<f64>,
    },
    Ended(Job, Result<Outcome>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    /// Work on a card, or a review, in the slot of this index.
    Slot(usize),
    Land,
    Sync,
    TestTrunk,
    Notify,
}

pub enum Outcome {
    /// No card could be claimed.
    NothingReady,
    /// The commits to review have not been pushed, or another runner is reviewing them.
    Unreviewable,
    Submitted,
    /// `suspect` is the card, if it failed as any card would with a faulty agent or a faulty git.
    FailedTry {
        suspect: Option<CardId>,
    },
    /// The agent or the reviewer hit a usage limit that lasts until then, if it said.
    Limited(Option<Time>),
    Landed(usize),
    Other,
}

/// What this run of the runner has done with a card.
#[derive(Clone, Copy, Default)]
pub struct CardHistory {
    pub takes: usize,
    /// How often the runner itself could not go on with it.
    pub errors: usize,
    pub pushed: Option<Oid>,
    pub has_warned_of_push: bool,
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
    pub histories: Mutex<HashMap<CardId, CardHistory>>,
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

    /// Returns the history as `update` leaves it.
    pub fn update_history(
        &self,
        card: &CardId,
        update: impl FnOnce(&mut CardHistory),
    ) -> CardHistory {
        let mut histories = self.histories.lock().unwrap_or_else(PoisonError::into_inner);
        let history = histories.entry(card.clone()).or_default();
        update(history);
        *history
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
        board.is_runner = true;
        board.project.act_as(actor);
        board.allow_fetching()?;
        let result = operation(&mut board);
        board.take_notices().into_iter().for_each(|notice| self.send(Message::Notice(notice)));
        result
    }
}
