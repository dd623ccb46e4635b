//! Finding where a card's earlier work is, so that its next worker goes on from there.

use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, Repo, is_valid_name, oid};
use crate::model::{Card, EarlierWork};
use crate::ops::lookup::BRANCH_PREFIX;
use crate::ops::worktree::{BranchPlan, Occupant};
use crate::project::Project;
use crate::store::View;
use crate::store::local::worktree;

/// The newest commit of the work that this clone has: the recorded one, or a later one on the
/// card's own branch. None if it lacks the work, or if that is on the target already.
pub fn newest_commit(project: &Project, card: &Card, work: &EarlierWork) -> Result<Option<Oid>> {
    let repo = &project.repo;
    let target = project.target(card.target.as_deref())?;
    let mut newest = oid(&work.head);
    if work.branch.as_ref() == Some(&target.branch) || repo.commit(newest).is_err() {
        return Ok(None);
    }
    let reaches =
        |tip, commit| none_if_unknown(repo.reaches(tip, commit)).map(|is| is == Some(true));
    if let Some(branch) = valid_branch(work).filter(|name| name.starts_with(BRANCH_PREFIX)) {
        for tip in
            [repo.branch_tip(branch)?, target.pushed_tip(repo, branch)?].into_iter().flatten()
        {
            if reaches(tip, newest)? {
                newest = tip;
            }
        }
    }
    let has_landed = target.tip.map_or(Ok(false), |tip| reaches(tip, newest))?;
    Ok((!has_landed).then_some(newest))
}

fn valid_branch(work: &EarlierWork) -> Option<&str> {
    work.branch.as_deref().filter(|name| is_valid_name(name) && !name.starts_with('-'))
}

/// How to go on at `commit` on the work's own branch. None if that would lose the branch's commits,
/// or disturb a worktree that is in use.
pub fn on_same_branch(
    project: &Project,
    view: &View<'_>,
    card: &Card,
    work: &EarlierWork,
    commit: Oid,
    is_for_new_worktree: bool,
) -> Result<Option<BranchPlan>> {
    let repo = &project.repo;
    let Some(branch) = valid_branch(work) else { return Ok(None) };
    let mut plan = BranchPlan { branch: branch.to_owned(), commit, occupant: None, is_new: false };
    let Some(tip) = repo.branch_tip(branch)? else { return Ok(Some(plan)) };
    if none_if_unknown(repo.reaches(commit, tip))? != Some(true) || repo.is_mid_operation(branch) {
        return Ok(None);
    }
    if !is_for_new_worktree && repo.head()?.branch == work.branch {
        return Ok(Some(plan));
    }
    let Some(other) = repo.worktrees()?.into_iter().find(|it| it.branch == work.branch) else {
        return Ok(Some(plan));
    };
    let Ok(checkout) = Repo::at(&other.path) else { return Ok(None) };
    if !branch.starts_with(BRANCH_PREFIX) || checkout.head()?.branch != work.branch {
        return Ok(None);
    }
    let mut claimed =
        worktree::names(checkout.git_dir()).map_or(Ok(Vec::new()), |it| view.claimed_by(&it))?;
    claimed.retain(|other| other.id != card.id);
    if claimed.iter().filter_map(|other| other.claim.as_ref()).any(|it| it.branch == work.branch) {
        return Ok(None);
    }
    plan.occupant = Some(Occupant { path: other.path, has_other_cards: !claimed.is_empty() });
    Ok(Some(plan))
}
