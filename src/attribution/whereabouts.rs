//! Where a card's work is: on which branch, and up to which commit.

use super::replay::{Replay, add_once, is_revision};
use super::scene::Scene;
use crate::error::Result;
use crate::git::{Oid, ReflogAction, ReflogEntry, sha};
use crate::store::local::{ClaimBaseline, WorktreeHistory, worktree};

/// Where a card's work is.
pub(super) struct Whereabouts {
    /// None for a detached HEAD.
    pub branch: Option<String>,
    pub tip: Option<Oid>,
    /// None where git keeps no reflog.
    pub history: Option<WorktreeHistory>,
    /// The worktree's moves since the claim began, or if it is not here, its branch's.
    pub entries: Vec<ReflogEntry>,
}

impl Whereabouts {
    pub fn of(scene: &Scene<'_>) -> Result<Self> {
        let Scene { repo, claim, .. } = *scene;
        let Some(baseline) = &scene.baseline else {
            let start =
                WorktreeHistory { branch: claim.branch.clone(), ..WorktreeHistory::default() };
            return Self::by_branch_reflog(scene, start);
        };
        let remembered = baseline.seen.as_ref().unwrap_or(&baseline.start);
        if !worktree::holds(&repo.git_dir_of(&baseline.head), scene.card) {
            return Self::by_branch_reflog(scene, remembered.clone());
        }
        let log = repo.reflog(&baseline.head)?.unwrap_or_default();
        let replay = |start, entries| Replay::new(scene, baseline, start).through(entries);
        if let Some(entries) = scene.entries_since(&log).filter(|_| !log.is_empty()) {
            return Self::new(scene, replay(&baseline.start, entries)?, entries);
        }
        // The reflog has expired, perhaps with some of the claim's own entries, or there never was one.
        let left = &log[log.partition_point(|entry| entry.at < scene.began())..];
        let mut history = replay(&baseline.start, left)?;
        if remembered.made.iter().any(|commit| !history.made.contains(commit)) {
            history = replay(remembered, left)?;
        }
        if history.has_commits() {
            return Self::new(scene, history, left);
        }
        let place = Self::new(scene, by_present_head(scene, baseline, history)?, left)?;
        Ok(Self { history: place.history.filter(|_| !log.is_empty()), ..place })
    }

    fn new(scene: &Scene<'_>, history: WorktreeHistory, entries: &[ReflogEntry]) -> Result<Self> {
        let mut branch = history.branch.clone().filter(|name| !is_revision(scene, name));
        let mut tip =
            branch.as_ref().map(|name| scene.repo.branch_tip(name)).transpose()?.flatten();
        // If the branch is gone or there was none, the last commit seen in its place stands in.
        tip = tip.or_else(|| scene.if_in_clone(history.tip.as_ref().or(scene.claim.head.as_ref())));
        if branch.is_none() && !history.moved_to.is_empty() {
            // A bookmark of jj's is a branch that is never checked out.
            let mut at_tip =
                scene.repo.list_refs("refs/heads/")?.into_iter().filter(|&(_, at)| Some(at) == tip);
            let name = |(name, _): (String, Oid)| name["refs/heads/".len()..].to_owned();
            branch = at_tip.by_ref().map(name).find(|name| *name != scene.target.branch);
        }
        Ok(Self { branch, tip, history: Some(history), entries: entries.to_vec() })
    }

    /// For a worktree that is not here: adds what the branch's own reflog says.
    fn by_branch_reflog(scene: &Scene<'_>, mut history: WorktreeHistory) -> Result<Self> {
        let mut log = Vec::new();
        // The target's own reflog mixes every worktree's commits.
        if let Some(branch) =
            history.branch.as_ref().filter(|&branch| *branch != scene.target.branch)
        {
            log = scene.repo.reflog(&format!("refs/heads/{branch}"))?.unwrap_or_default();
            log.retain(|entry| entry.at >= scene.began());
        }
        for entry in log.iter().filter(|entry| entry.action() == ReflogAction::Made) {
            add_once(&mut history.made, entry.new);
        }
        Self::new(scene, history, &log)
    }

    /// Goes back to the branch of an earlier delivery, if that still exists.
    pub fn return_to(&mut self, scene: &Scene<'_>, branch: Option<&str>) -> Result<()> {
        if let Some(branch) = branch
            && let Some(tip) = scene.repo.branch_tip(branch)?
        {
            self.branch = Some(branch.to_owned());
            self.tip = Some(tip);
        }
        Ok(())
    }
}

/// With no reflog to go by, a card whose branch has not moved is wherever HEAD is now, unless that is
/// a branch from before the claim.
fn by_present_head(
    scene: &Scene<'_>,
    baseline: &ClaimBaseline,
    history: WorktreeHistory,
) -> Result<WorktreeHistory> {
    let has_moved = match history.branch.as_ref().filter(|&branch| *branch != scene.target.branch) {
        Some(branch) => scene.repo.branch_tip(branch)?.is_some_and(|tip| Some(tip) != scene.base()),
        None => false,
    };
    let head = scene.repo.head()?;
    let is_old_branch =
        head.branch.as_ref().is_some_and(|branch| baseline.branches.contains(branch));
    let is_other_line = scene.claim.head.is_some() && head.branch != scene.claim.branch;
    if has_moved || is_old_branch || is_other_line || scene.repo.head_name() != baseline.head {
        return Ok(WorktreeHistory {
            branch: scene
                .claim
                .branch
                .clone()
                .filter(|_| scene.claim.head.is_some())
                .or(history.branch),
            ..history
        });
    }
    Ok(WorktreeHistory { branch: head.branch, tip: head.commit.map(sha), ..history })
}
