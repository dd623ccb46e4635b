//! The worktrees of finished cards, and whether anybody still works in them.

use super::place::spares;
use crate::checkout::Spares;
use crate::error::Result;
use crate::git::{Oid, Repo, Worktree};
use crate::landing::LandingFinder;
use crate::model::policy::Policy;
use crate::model::{Card, Presence};
use crate::ops::Board;
use crate::ops::lookup::card_of_branch;
use crate::store::local::worktree;

/// The worktrees that `start --worktree` made for cards that are finished.
pub(super) fn finished_worktrees(board: &Board) -> Result<Vec<(Worktree, Card)>> {
    let linked = board.project.repo.worktrees()?.into_iter().skip(1);
    let with_card = |tree: Worktree| {
        let card = board.card(card_of_branch(tree.branch.as_deref()?)?).ok()?;
        (card.state.is_finished() && tree.path.exists()).then_some((tree, card))
    };
    Ok(linked.filter_map(with_card).collect())
}

/// The sign that somebody still needs the worktree of a finished card, if there is one.
pub(super) fn sign_of_use(
    board: &Board,
    card: &Card,
    tree: &Worktree,
    checkout: &Repo,
) -> Result<Option<&'static str>> {
    let Some(tip) = board.project.target(card.present_target())?.tip else {
        return Ok(Some("the branch that it was for is not in this clone"));
    };
    let head = checkout.head()?.commit.unwrap_or(tip);
    let claimed = match worktree::names(checkout.git_dir()) {
        Some(names) => board.store.read(|view| view.claimed_by(&names))?,
        None => Vec::new(),
    };
    Ok(if !checkout.status()?.is_clean() {
        Some("it has uncommitted or untracked files")
    } else if !claimed.is_empty() {
        Some("it has claimed another card")
    } else if !has_landed(board, head, tip)? {
        Some("it has commits that have not landed")
    } else if tree.is_locked {
        Some("it is locked")
    } else {
        None
    })
}

fn has_landed(board: &Board, head: Oid, tip: Oid) -> Result<bool> {
    let repo = &board.project.repo;
    if repo.reaches(tip, head)? {
        return Ok(true);
    }
    let landings = LandingFinder::new(repo, tip, board.project.progress()).heads(&[head])?;
    Ok(landings.iter().all(|(_, landing)| landing.verdict == Presence::Landed))
}

/// Unless some are waiting already, takes the caches of a finished card's worktree for the next one.
pub(super) fn collect_caches(board: &Board, policy: &Policy) -> Result<()> {
    let repo = &board.project.repo;
    let spares = spares(repo);
    for (tree, card) in finished_worktrees(board)? {
        if spares.has_any(repo) {
            break;
        }
        let checkout = Repo::at(&tree.path)?;
        if Spares::is_uncollected(&checkout)
            && sign_of_use(board, &card, &tree, &checkout)?.is_none()
        {
            spares.collect(&checkout, &policy.checkout)?;
        }
    }
    Ok(())
}
