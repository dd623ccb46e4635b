//! Whether a commit on a card's branch only arrived there from somebody else's branch.
//!
//! That needs another branch which has the commit. The graph cannot say which of the two had it first,
//! since a card's own commit may be pushed or merged anywhere. The times in the two reflogs can. Only
//! where those are equal or missing does the wording of the worktree's entry count, or else who
//! committed it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::claimed_card::{ClaimedCard, lacking};
use super::other_branches::{
    LoggedBranch, RemoteBranches, branches_of, is_always_shared, is_new_enough,
};
use crate::error::Result;
use crate::git::{Oid, Range, ReflogAction, ReflogEntry};
use crate::model::Time;

/// Whether the target had the commit that the worktree's `entry` moved to, by the time of that move.
pub(super) fn was_on_target(claimed: &ClaimedCard<'_>, entry: &ReflogEntry) -> Result<bool> {
    let repo = claimed.repo;
    let Some(tip) = claimed.target.tip else { return Ok(false) };
    let target = LoggedBranch::read(repo, &claimed.target.ref_name(), tip, true)?;
    let then = target.tips_by(entry.at, true).pop();
    match then.filter(|&then| repo.commit(then).is_ok()) {
        Some(then) => repo.reaches(then, entry.new),
        None => Ok(false),
    }
}

/// Answers for the commits of `pool`: all that the worktree has had since the claim began.
pub(super) struct IncomingCommits<'a> {
    claimed: &'a ClaimedCard<'a>,
    pool: &'a Range,
    /// The card's branch.
    branch: Option<&'a str>,
    /// What the target lacks of the pool.
    off_target: OnceCell<Range>,
    others: OnceCell<(Vec<LoggedBranch>, Range)>,
    /// What the others lacked of the pool, by the time and whether its own second counts.
    lacked: RefCell<HashMap<(i64, bool), Range>>,
}

impl<'a> IncomingCommits<'a> {
    pub fn new(claimed: &'a ClaimedCard<'a>, pool: &'a Range, branch: Option<&'a str>) -> Self {
        Self {
            claimed,
            pool,
            branch,
            off_target: OnceCell::new(),
            others: OnceCell::new(),
            lacked: RefCell::default(),
        }
    }

    /// Whether a commit that was not seen to be made for the card is somebody else's. `entry` is the
    /// first that brought it to the worktree.
    pub fn is_anothers(&self, commit: Oid, entry: Option<&ReflogEntry>) -> Result<bool> {
        let action = entry.map(ReflogEntry::action);
        let says_taken = !matches!(action, None | Some(ReflogAction::Made | ReflogAction::Unknown));
        // Everybody's work arrives on the target, so there the doubt goes against the commit. Leaving
        // one out that has landed loses nothing.
        if action != Some(ReflogAction::Unknown) && self.is_on_target(commit)? {
            return Ok(true);
        }
        if self.others()?.1.contains(commit) {
            return Ok(false);
        }
        if let Some(entry) = entry {
            if self.had(commit, entry.at, false)? {
                return Ok(true);
            }
            if !self.had(commit, entry.at, true)? {
                return Ok(false);
            }
        }
        let is_older = self.claimed.repo.commit(commit)?.time < self.claimed.began();
        Ok(says_taken || is_older || !self.claimed.repo.is_committed_by_user(commit)?)
    }

    /// Whether the target has `commit`, here or on the remote.
    fn is_on_target(&self, commit: Oid) -> Result<bool> {
        if self.claimed.is_target(self.branch) {
            return Ok(true);
        }
        if self.off_target.get().is_none() {
            let found = lacking(self.claimed.repo, self.pool, &self.claimed.target_tips()?)?;
            self.off_target.get_or_init(|| found);
        }
        Ok(self.off_target.get().is_some_and(|off_target| !off_target.contains(commit)))
    }

    /// The others' branches that have had a commit of the pool, and the part of it that none has had.
    fn others(&self) -> Result<&(Vec<LoggedBranch>, Range)> {
        if let Some(others) = self.others.get() {
            return Ok(others);
        }
        let ClaimedCard { repo, card, .. } = *self.claimed;
        let oldest = self.pool.commits.iter().map(|commit| commit.time).min().unwrap_or_default();
        let mut branches = RemoteBranches::of(repo, card, self.branch, oldest)?.others;
        branches.extend(self.local_branches(oldest)?);

        let mut tips: Vec<_> = branches.iter().flat_map(|other| other.tips(repo, oldest)).collect();
        let above = repo.range(&tips, &self.pool.boundary())?.above(|id| self.pool.contains(id));
        branches.retain(|other| other.tips(repo, oldest).iter().any(|&tip| above.contains(tip)));
        tips.retain(|&tip| above.contains(tip));
        let nobodys = lacking(repo, self.pool, &tips)?;
        Ok(self.others.get_or_init(|| (branches, nobodys)))
    }

    /// The local target; or for a card that is worked on there, the branches that may be merged into it.
    fn local_branches(&self, oldest: Time) -> Result<Vec<LoggedBranch>> {
        let ClaimedCard { repo, card, .. } = *self.claimed;
        let mut own = branches_of(card, None);
        own.retain(|name| !is_always_shared(name));
        own.extend(self.branch);
        let mut branches = Vec::new();
        for (name, tip) in repo.list_refs("refs/heads/")? {
            let short = &name["refs/heads/".len()..];
            if (self.claimed.is_target(self.branch) || self.claimed.is_target(Some(short)))
                && !own.contains(&short)
                && is_new_enough(repo, tip, oldest)
            {
                branches.push(LoggedBranch::read(repo, &name, tip, false)?);
            }
        }
        Ok(branches)
    }

    /// Whether another's branch had `commit` before `time`, or with `inclusive` may have had it by then.
    fn had(&self, commit: Oid, time: Time, inclusive: bool) -> Result<bool> {
        let key = (time.0, inclusive);
        if !self.lacked.borrow().contains_key(&key) {
            let repo = self.claimed.repo;
            let branches = self.others()?.0.iter();
            let mut tips: Vec<_> =
                branches.flat_map(|other| other.tips_by(time, inclusive)).collect();
            tips.retain(|&tip| repo.commit(tip).is_ok());
            self.lacked.borrow_mut().insert(key, lacking(repo, self.pool, &tips)?);
        }
        Ok(!self.lacked.borrow()[&key].contains(commit))
    }
}
