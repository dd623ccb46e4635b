//! Where a card's work is: on which branch, and up to which commit.

use super::claimed_card::ClaimedCard;
use super::replay::{Replay, add_once, is_revision};
use crate::error::Result;
use crate::git::{Oid, ReflogAction, ReflogEntry, oid, sha};
use crate::store::local::{ClaimBaseline, WorktreeHistory, worktree};

/// Where a card's work is.
pub(super) struct WorkLocation {
    /// None for a detached HEAD.
    pub branch: Option<String>,
    pub tip: Option<Oid>,
    /// None where git keeps no reflog.
    pub history: Option<WorktreeHistory>,
    /// The worktree's moves since the claim began, or if it is not here, its branch's.
    pub entries: Vec<ReflogEntry>,
}

impl WorkLocation {
    pub fn of(claimed: &ClaimedCard<'_>) -> Result<Self> {
        let ClaimedCard { repo, claim, .. } = *claimed;
        let Some(baseline) = &claimed.baseline else {
            let start =
                WorktreeHistory { branch: claim.branch.clone(), ..WorktreeHistory::default() };
            return Self::by_branch_reflog(claimed, start);
        };
        let remembered = baseline.seen.as_ref().unwrap_or(&baseline.start);
        if !worktree::holds(&repo.git_dir_of(&baseline.head), claimed.card) {
            return Self::by_branch_reflog(claimed, remembered.clone());
        }
        let log = repo.reflog(&baseline.head)?.unwrap_or_default();
        let replay = |start, entries| Replay::new(claimed, baseline, start, entries).run();
        if let Some(entries) = claimed.entries_since(&log).filter(|_| !log.is_empty()) {
            return Self::new(claimed, replay(&baseline.start, entries)?, entries);
        }
        // The reflog has expired, perhaps with some of the claim's own entries, or there never was one.
        let left = &log[log.partition_point(|entry| entry.at < claimed.began())..];
        let mut history = replay(&baseline.start, left)?;
        if remembered.made.iter().any(|commit| !history.made.contains(commit)) {
            history = replay(remembered, left)?;
        }
        if history.has_commits() {
            return Self::new(claimed, history, left);
        }
        let location = Self::new(claimed, by_present_head(claimed, baseline, history)?, left)?;
        Ok(Self { history: location.history.filter(|_| !log.is_empty()), ..location })
    }

    fn new(
        claimed: &ClaimedCard<'_>,
        history: WorktreeHistory,
        entries: &[ReflogEntry],
    ) -> Result<Self> {
        let mut branch = history.branch.clone().filter(|name| !is_revision(claimed, name));
        let mut tip =
            branch.as_ref().map(|name| claimed.repo.branch_tip(name)).transpose()?.flatten();
        // If the branch is gone or there was none, the last commit seen in its place stands in.
        tip = tip
            .or_else(|| claimed.if_in_clone(history.tip.as_ref().or(claimed.claim.head.as_ref())));
        if branch.is_none() && !history.moved_to.is_empty() {
            branch = bookmark_at(claimed, tip)?;
        }
        Ok(Self { branch, tip, history: Some(history), entries: entries.to_vec() })
    }

    /// For a worktree that is not here: adds what the branch's own reflog says.
    fn by_branch_reflog(claimed: &ClaimedCard<'_>, mut history: WorktreeHistory) -> Result<Self> {
        let mut log = Vec::new();
        // The target's own reflog mixes every worktree's commits.
        if let Some(branch) =
            history.branch.as_ref().filter(|branch| !claimed.is_target(Some(branch)))
        {
            log = claimed.repo.reflog(&format!("refs/heads/{branch}"))?.unwrap_or_default();
            log.retain(|entry| entry.at >= claimed.began());
        }
        for entry in log.iter().filter(|entry| entry.action() == ReflogAction::Made) {
            add_once(&mut history.made, entry.new);
        }
        Self::new(claimed, history, &log)
    }

    /// The same history, with the work at `tip` of another branch.
    pub fn moved(
        &self,
        claimed: &ClaimedCard<'_>,
        mut branch: Option<String>,
        tip: Oid,
    ) -> Result<Self> {
        if branch.is_none()
            && self.history.as_ref().is_some_and(|history| !history.moved_to.is_empty())
        {
            branch = bookmark_at(claimed, Some(tip))?;
        }
        Ok(Self {
            branch,
            tip: Some(tip),
            history: self.history.clone(),
            entries: self.entries.clone(),
        })
    }

    /// The commits that any tool made while the worktree was on the card's branch.
    pub fn commits_made(&self) -> Vec<Oid> {
        let histories = self.history.iter();
        histories
            .flat_map(|history| history.made.iter().chain(&history.moved_to))
            .map(oid)
            .collect()
    }

    /// Goes back to the branch of an earlier delivery, if that still exists.
    pub fn return_to(&mut self, claimed: &ClaimedCard<'_>, branch: Option<&str>) -> Result<()> {
        if let Some(branch) = branch
            && let Some(tip) = claimed.repo.branch_tip(branch)?
        {
            self.branch = Some(branch.to_owned());
            self.tip = Some(tip);
        }
        Ok(())
    }
}

/// A bookmark of jj's is a branch that is never checked out.
fn bookmark_at(claimed: &ClaimedCard<'_>, tip: Option<Oid>) -> Result<Option<String>> {
    let refs = claimed.repo.list_refs("refs/heads/")?;
    let at_tip = refs.iter().filter(|&&(_, at)| Some(at) == tip);
    let mut names = at_tip.map(|(name, _)| &name["refs/heads/".len()..]);
    Ok(names.find(|name| !claimed.is_target(Some(name))).map(str::to_owned))
}

/// With no reflog to go by, a card whose branch has not moved is wherever HEAD is now, unless that is
/// a branch from before the claim.
fn by_present_head(
    claimed: &ClaimedCard<'_>,
    baseline: &ClaimBaseline,
    history: WorktreeHistory,
) -> Result<WorktreeHistory> {
    let has_moved = match history.branch.as_ref().filter(|branch| !claimed.is_target(Some(branch)))
    {
        Some(branch) => {
            claimed.repo.branch_tip(branch)?.is_some_and(|tip| Some(tip) != claimed.base())
        }
        None => false,
    };
    let head = claimed.repo.head()?;
    let is_old_branch =
        head.branch.as_ref().is_some_and(|branch| baseline.branches.contains(branch));
    let is_other_line = claimed.claim.head.is_some() && head.branch != claimed.claim.branch;
    if has_moved || is_old_branch || is_other_line || claimed.repo.head_name() != baseline.head {
        return Ok(WorktreeHistory {
            branch: claimed
                .claim
                .branch
                .clone()
                .filter(|_| claimed.claim.head.is_some())
                .or(history.branch),
            ..history
        });
    }
    Ok(WorktreeHistory { branch: head.branch, tip: head.commit.map(sha), ..history })
}
