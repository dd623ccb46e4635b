//! Removing the worktrees of finished cards.

use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::error::{Context, Result};
use crate::git::{Oid, Repo};
use crate::landing::LandingFinder;
use crate::model::{Card, Presence};
use crate::ops::Board;
use crate::ops::WarnOnError;
use crate::ops::lookup::card_of_branch;
use crate::output::shown_path;
use crate::store::local::worktree;

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub path: Utf8PathBuf,
    /// Why it stays.
    pub kept: Option<&'static str>,
}

/// Removes the worktrees, and their branches, that `start --worktree` made for cards that are
/// finished.
pub fn prune(board: &Board, dry_run: bool) -> Result<Vec<Pruned>> {
    let repo = &board.project.repo;
    let mut results = Vec::new();
    for tree in repo.worktrees()?.into_iter().skip(1).filter(|tree| tree.path.exists()) {
        let id = tree.branch.as_deref().and_then(card_of_branch);
        let Some(card) =
            id.and_then(|id| board.card(id).ok()).filter(|card| card.state.is_finished())
        else {
            continue;
        };
        let mut kept = reason_to_keep(board, &card, &tree.path)?;
        if kept.is_none() && !dry_run {
            let lock = board.project.local.network_lock();
            let removed = lock.and_then(|_lock| repo.remove_worktree(&tree));
            if removed.warn_on_error(board).is_none() {
                kept = Some("git would not remove it");
            }
        }
        results.push(Pruned { path: shown_path(&tree.path), kept });
    }
    Ok(results)
}

fn reason_to_keep(board: &Board, card: &Card, path: &Path) -> Result<Option<&'static str>> {
    let checkout = Repo::at(path)?;
    let Some(tip) = board.project.target(card.present_target())?.tip else {
        return Ok(Some("the branch that it was for is not in this clone"));
    };
    let status = checkout.status()?;
    let head = checkout.head()?.commit.unwrap_or(tip);
    let claimed = match worktree::names(checkout.git_dir()) {
        Some(names) => board.store.read(|view| view.claimed_by(&names))?,
        None => Vec::new(),
    };
    let here = std::env::current_dir().cannot("read the current directory")?;
    Ok(if !status.changed().is_empty() || !status.untracked().is_empty() {
        Some("it has uncommitted or untracked files")
    } else if !claimed.is_empty() {
        Some("it has claimed another card")
    } else if !has_landed(board, head, tip)? {
        Some("it has commits that have not landed")
    } else if here.starts_with(path) {
        Some("it is the current directory")
    } else if folders(path).any(|folder| has_repository(&folder)) {
        Some("it has another worktree or repository inside it")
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

/// The folders directly in `dir`, without following links.
fn folders(dir: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|e| e.path())
}

/// Whether a checkout is at or below `dir`. Git removes an ignored one, with all its changes.
fn has_repository(dir: &Path) -> bool {
    dir.join(".git").exists() || folders(dir).any(|folder| has_repository(&folder))
}
