//! Removing the worktrees of finished cards.

use crate::ops::WarnOnError;
use std::path::{Path, PathBuf};

use serde::Serialize;

use camino::Utf8PathBuf;

use crate::error::{Context, Result};
use crate::git::Repo;
use crate::landing::LandingFinder;
use crate::model::Presence;
use crate::ops::Board;
use crate::ops::lookup::card_of_branch;
use crate::output::shown_path;
use crate::store::local::worktree;

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub path: Utf8PathBuf,
    /// Why it stays.
    pub kept: Option<&'static str>,
}

/// Removes the worktrees, and their branches, that `start --worktree` made for cards that are finished.
pub fn prune(board: &Board, dry_run: bool) -> Result<Vec<Pruned>> {
    let repo = &board.project.repo;
    let mut results = Vec::new();
    for tree in repo.worktrees()?.into_iter().skip(1).filter(|tree| tree.path.exists()) {
        let id = tree.branch.as_deref().and_then(card_of_branch);
        if !id.is_some_and(|id| board.card(id).is_ok_and(|card| card.state.is_finished())) {
            continue;
        }
        let other = Repo::at(&tree.path)?;
        let tip = board.project.require_trunk_tip()?;
        let status = other.status()?;
        let head = other.head()?.commit.unwrap_or(tip);
        let here = std::env::current_dir().cannot("read the current directory")?;
        let kept = if !status.changed().is_empty() || !status.untracked().is_empty() {
            Some("it has uncommitted or untracked files")
        } else if !board
            .store
            .read(|view| view.claimed_in(worktree::name(other.git_dir()).as_deref()))?
            .is_empty()
        {
            Some("it holds another card")
        } else if !repo.reaches(tip, head)?
            && LandingFinder::new(repo, tip, board.project.progress())
                .heads(&[head])?
                .iter()
                .any(|(_, found)| found.verdict != Presence::Landed)
        {
            Some("it has commits that have not landed")
        } else if here.starts_with(&tree.path) {
            Some("it is the current directory")
        } else {
            folders(&tree.path)
                .any(|folder| has_repository(&folder))
                .then_some("it has another worktree or repository inside it")
        };
        let is_refused = kept.is_none()
            && !dry_run
            && board
                .project
                .local
                .network_lock()
                .and_then(|_lock| repo.remove_worktree(&tree))
                .warn_on_error(board)
                .is_none();
        let kept = kept.or(is_refused.then_some("git would not remove it"));
        results.push(Pruned { path: shown_path(&tree.path), kept });
    }
    Ok(results)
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
