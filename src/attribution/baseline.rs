//! Recording how a claim began, so that its commits can be told from older ones.

use super::arrivals::branches_of_others;
use super::finder::WorkFinder;
use super::scene::describe;
use crate::error::{Result, none_if_unknown};
use crate::git::{Head, Oid, Repo, oid, sha};
use crate::model::{Card, State};
use crate::project::{Project, Trunk};
use crate::store::View;
use crate::store::local::{ClaimBaseline, WorktreeHistory};

/// Notes, in this clone, that the worktree `checkout` begins work on a card, or on its next delivery.
pub fn record_baseline(
    project: &Project,
    view: &View<'_>,
    checkout: &Repo,
    card: &Card,
) -> Result<()> {
    let Some(claim) = &card.claim else { return Ok(()) };
    let (entries, last) = checkout.reflog_end("HEAD")?;
    let head = checkout.head()?;
    let earlier = project.local.baseline_of(card);
    let mut others = earlier.as_ref().map_or(Vec::new(), |earlier| earlier.others.clone());
    let mut local_trunk = None;
    let mut target_tip = None;
    if project.trunk()?.is_some() {
        let target = project.target(card.target.as_deref())?;
        local_trunk = checkout.branch_tip(&target.branch)?;
        target_tip = target.tip;
        let found =
            none_if_unknown(work_of_others(project, view, card, &target, &head, local_trunk))?;
        others.extend(found.into_iter().flatten().map(sha));
    }
    let baseline = ClaimBaseline {
        claim: claim.id.clone(),
        head: checkout.head_name(),
        entries,
        last: last.as_ref().map(describe),
        branches: checkout.branches()?,
        local_trunk: local_trunk.map(sha),
        target: target_tip.map(sha),
        others,
        since: earlier.map(|_| project.now),
        start: WorktreeHistory {
            branch: head.branch,
            tip: head.commit.map(sha),
            ..WorktreeHistory::default()
        },
        seen: None,
    };
    project.local.claim_baseline(&card.id).save(&baseline)?;
    project.local.last_card(claim.worktree.as_deref().unwrap_or_default()).save(&card.id)
}

/// Of the unlanded commits that are checked out, the newest that another branch of a remote or
/// another card has.
fn work_of_others(
    project: &Project,
    view: &View<'_>,
    card: &Card,
    target: &Trunk,
    head: &Head,
    local_trunk: Option<Oid>,
) -> Result<Vec<Oid>> {
    let repo = &project.repo;
    let landed: Vec<_> = target.tip.into_iter().chain(local_trunk).collect();
    let Some(base) = head.commit.filter(|base| !landed.contains(base)) else {
        return Ok(Vec::new());
    };
    let unlanded = repo.range(&[base], &landed)?;
    let Some(oldest) = unlanded.commits.iter().map(|commit| commit.time).min() else {
        return Ok(Vec::new());
    };

    let branches = branches_of_others(repo, card, head.branch.as_deref(), "refs/remotes/", oldest)?;
    let mut tips: Vec<_> = branches.into_iter().map(|(_, tip)| tip).collect();
    for other in view.in_states(&[State::Started])?.iter().filter(|other| other.id != card.id) {
        if project.local.baseline_of(other).is_some()
            && let Ok(work) = WorkFinder::new(project, view).work(other)
        {
            tips.push(oid(&work.head));
        }
    }
    let own = repo.range(&[base], &[landed, tips].concat())?;
    Ok(if own.commits.is_empty() { vec![base] } else { own.boundary() })
}
