//! Removing the worktrees of finished cards.

use camino::Utf8PathBuf;
use serde::Serialize;

use super::finished::{finished_worktrees, sign_of_use};
use super::place::spares;
use super::remote_branches::{PrunedBranch, prune_remote_branches};
use crate::checkout::{self, Loss};
use crate::error::Result;
use crate::git::{Repo, Worktree};
use crate::model::Card;
use crate::model::policy::Policy;
use crate::model::text::some_of;
use crate::ops::{Board, WarnOnError};
use crate::output::shown_path;

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub worktrees: Vec<PrunedWorktree>,
    pub branches: Vec<PrunedBranch>,
}

#[derive(Debug, Serialize)]
pub struct PrunedWorktree {
    pub path: Utf8PathBuf,
    /// Why it stays.
    pub kept: Option<String>,
}

/// Removes the worktrees, and their branches, that `start --worktree` made for cards that are
/// finished. Then it deletes from the remote the branches of ours that have landed.
pub fn prune(board: &Board, dry_run: bool) -> Result<Pruned> {
    let repo = &board.project.repo;
    // Without the policy fewer files count as caches, so nothing more is deleted.
    let policy = board.project.policy().unwrap_or_default();
    let mut worktrees = Vec::new();
    let branches = board.project.local.made_branches();
    for (tree, card) in finished_worktrees(board)? {
        let checkout = Repo::at(&tree.path)?;
        let mut kept = reason_to_keep(board, &policy, &card, &tree, &checkout)?;
        if kept.is_none() && !dry_run {
            spares(repo).collect(&checkout, &policy.checkout).warn_on_error(board);
            let lock = board.project.local.network_lock();
            let removed = lock.and_then(|_lock| repo.remove_worktree(&tree, &checkout));
            if removed.warn_on_error(board).is_none() {
                kept = Some("git would not remove it".into());
            }
        }
        worktrees.push(PrunedWorktree { path: shown_path(&tree.path), kept });
    }
    if !dry_run {
        checkout::expire(repo);
    }
    Ok(Pruned { worktrees, branches: prune_remote_branches(board, &branches, dry_run)? })
}

fn reason_to_keep(
    board: &Board,
    policy: &Policy,
    card: &Card,
    tree: &Worktree,
    checkout: &Repo,
) -> Result<Option<String>> {
    if let Some(sign) = sign_of_use(board, card, tree, checkout)? {
        return Ok(Some(sign.into()));
    }
    Ok(checkout::loss(checkout, &policy.checkout)?.map(|loss| match loss {
        Loss::Repository => "it has another worktree or repository inside it".into(),
        Loss::SubmoduleCommits => "a submodule in it has commits that are nowhere else".into(),
        Loss::Files(files) => {
            format!("it has ignored files that somebody may need: {}", some_of(files))
        }
    }))
}
