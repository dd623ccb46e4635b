//! Recording how a claim began, so that its commits can be told from older ones.

use super::claimed_card::{lacking, reflog_marker};
use super::finder::WorkFinder;
use super::other_branches::RemoteBranches;
use super::other_cards::earlier_attempts_commits;
use crate::error::{Result, none_if_unknown};
use crate::git::{Head, Oid, ReflogAction, Repo, oid, sha};
use crate::model::{Card, State};
use crate::project::Project;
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
    let mut own = Vec::new();
    let mut local_trunk = None;
    let mut target_tip = None;
    if project.trunk()?.is_some() {
        let target = project.target(card.target.as_deref())?;
        // Unpushed commits of the trunk count only for a card that is started on a branch made for them.
        let is_new_worktree = checkout.head_name() != project.repo.head_name();
        let is_on_target = head.branch.as_ref() == Some(&target.branch);
        if is_new_worktree || earlier.is_some() || is_on_target {
            local_trunk = checkout.branch_tip(&target.branch)?;
        }
        target_tip = target.tip;
        let landed: Vec<_> = target.tip.into_iter().chain(local_trunk).collect();
        let found = none_if_unknown(earlier_commits(project, view, card, &head, &landed))?;
        let found = found.unwrap_or_default();
        others.extend(found.others.into_iter().map(sha));
        own.extend(found.own.into_iter().map(sha));
    }
    let baseline = ClaimBaseline {
        claim: claim.id.clone(),
        head: checkout.head_name(),
        entries,
        last: last.as_ref().map(reflog_marker),
        branches: checkout.branches()?,
        local_trunk: local_trunk.map(sha),
        target: target_tip.map(sha),
        others,
        own,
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

/// The heads of the other started cards' work.
fn heads_of_other_cards(
    project: &Project,
    view: &View<'_>,
    cards: &[Card],
    card: &Card,
) -> Vec<Oid> {
    let finder = WorkFinder::new(project, view);
    let others = cards.iter().filter(|other| {
        other.id != card.id
            && other.state == State::Started
            && project.local.baseline_of(other).is_some()
    });
    others.filter_map(|other| finder.work(other).ok()).map(|work| oid(&work.head)).collect()
}

/// Whose the unlanded commits are when a claim begins.
#[derive(Default)]
struct EarlierCommits {
    /// What these reach is another card's, or another branch's of a remote.
    others: Vec<Oid>,
    /// These are the card's, although another branch has them too.
    own: Vec<Oid>,
}

/// Sorts the commits that `head` adds to `landed`.
fn earlier_commits(
    project: &Project,
    view: &View<'_>,
    card: &Card,
    head: &Head,
    landed: &[Oid],
) -> Result<EarlierCommits> {
    let repo = &project.repo;
    // The worktree may come back to the work of its other cards, wherever that is.
    let neighbours = heads_of_other_cards(project, view, &project.claimed_with(view, card)?, card);
    let base = head.commit.filter(|base| !landed.contains(base));
    let unlanded = repo.range(base.as_slice(), landed)?;
    let Some(oldest) = unlanded.commits.iter().map(|commit| commit.time).min() else {
        return Ok(EarlierCommits { others: neighbours, own: Vec::new() });
    };

    let cards = heads_of_other_cards(project, view, &view.in_states(&[State::Started])?, card);
    let remote = RemoteBranches::of(repo, card, head.branch.as_deref(), oldest)?;
    let tips = remote.others.iter().flat_map(|other| other.tips(repo, oldest));
    let nobodys = lacking(repo, &unlanded, &tips.chain(cards.clone()).collect::<Vec<_>>())?;
    let mut others =
        if nobodys.commits.is_empty() { Vec::from_iter(base) } else { nobodys.boundary() };
    others.extend(neighbours);

    // Somebody may have built on the card's commits since they were pushed.
    let mut own = earlier_attempts_commits(repo, view, card, landed)?;
    let unpushed = lacking(repo, &unlanded, &remote.own)?;
    own.extend(
        made_on(repo, head.branch.as_deref())?.into_iter().filter(|&id| !unpushed.contains(id)),
    );
    let shared = remote.others.iter().filter(|other| other.is_shared).map(|other| other.tip);
    let unshared = lacking(repo, &unlanded, &shared.chain(cards).collect::<Vec<_>>())?;
    own.retain(|&commit| unshared.contains(commit) && !nobodys.contains(commit));
    Ok(EarlierCommits { others, own })
}

/// The commits that git made on a local branch, by its reflog.
fn made_on(repo: &Repo, branch: Option<&str>) -> Result<Vec<Oid>> {
    let Some(branch) = branch else { return Ok(Vec::new()) };
    let log = repo.reflog(&format!("refs/heads/{branch}"))?.unwrap_or_default();
    let made = log.iter().filter(|entry| entry.action() == ReflogAction::Made);
    Ok(made.map(|entry| entry.new).collect())
}
