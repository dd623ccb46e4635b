//! The worktrees of finished cards, and whether anybody still works in them.

use super::place::spares;
use crate::checkout::Spares;
use crate::error::{Context, Result};
use crate::git::{Oid, Repo, Worktree, real_path};
use crate::landing::LandingFinder;
use crate::model::policy::Policy;
use crate::model::{Card, Presence};
use crate::ops::Board;
use crate::ops::lookup::{BRANCH_PREFIX, card_of_branch};
use crate::store::local::worktree;

/// The worktrees that `start --worktree` made for cards that are finished.
pub(super) fn finished_worktrees(board: &Board) -> Result<Vec<(Worktree, Card)>> {
    let linked = board.project.repo.worktrees()?.into_iter().skip(1);
    let with_card = |tree: Worktree| {
        let branch = tree.branch.clone().or_else(|| branch_it_was_made_on(&tree))?;
        let card = board.card(card_of_branch(&branch)?).ok()?;
        (card.state.is_finished() && tree.path.exists()).then_some((tree, card))
    };
    Ok(linked.filter_map(with_card).collect())
}

/// A card's worktree is named after its branch, and has a name on the board from the start.
fn branch_it_was_made_on(tree: &Worktree) -> Option<String> {
    worktree::names(Repo::at(&tree.path).ok()?.git_dir())?;
    Some(format!("{BRANCH_PREFIX}{}", tree.path.file_name()?.to_str()?))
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
    let here = std::env::current_dir().cannot("read the current directory")?;
    let is_here =
        real_path(&tree.path).is_some_and(|top| real_path(&here).unwrap_or(here).starts_with(top));
    Ok(if !checkout.status()?.is_clean() {
        Some("it has uncommitted or untracked files")
    } else if !claimed.is_empty() {
        Some("it has claimed another card")
    } else if !has_landed(board, head, tip)? {
        Some("it has commits that have not landed")
    } else if tree.is_locked {
        Some("it is locked")
    } else if checkout.is_mid_sequence() || checkout.git_dir().join("BISECT_START").exists() {
        Some("a rebase, a cherry-pick or a bisection is under way in it")
    } else if is_here {
        Some("it is the current directory")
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
