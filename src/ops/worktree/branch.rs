//! Checking out the branch of a claim that has been won.

use std::path::PathBuf;

use crate::attribution::record_baseline;

use crate::error::Result;

use crate::git::{Oid, Repo};
use crate::model::{Action, Card};
use crate::ops::{Board, WarnOnError, sync};

/// A claim's branch, and where it is to be. It is new, or `commit` has all its commits.
pub struct BranchPlan {
    pub branch: String,
    pub commit: Oid,
    pub occupant: Option<Occupant>,
    /// We chose its name just now, so no other clone has used it.
    pub is_new: bool,
}

/// The worktree of an earlier claim, which still has the branch checked out.
pub struct Occupant {
    pub path: PathBuf,
    pub has_other_cards: bool,
}

impl BranchPlan {
    /// Detaches the occupant's HEAD. Its files stay as they are.
    pub(super) fn free_branch(&self) -> Result<()> {
        self.occupant.as_ref().map_or(Ok(()), |occupant| Repo::at(&occupant.path)?.detach())
    }

    /// Switches this worktree to the branch. If that fails, the card is given back.
    pub fn switch_here(&self, board: &mut Board, card: &Card) -> Result<()> {
        let switched = self.switch(board, card);
        if switched.is_err() {
            give_back(board, card, "its branch could not be checked out");
        }
        switched
    }

    fn switch(&self, board: &Board, card: &Card) -> Result<()> {
        let project = &board.project;
        let repo = &project.repo;
        self.free_branch()?;
        let switched = repo.switch_to(&self.branch, self.commit);
        switched.map_err(|error| error.hint("commit or stash your changes, or add --worktree"))?;
        if self.is_new {
            project.local.made_branch(&self.branch).save(&self.branch)?;
        }
        if project.local.baseline_of(card).is_none() {
            board.store.read(|view| record_baseline(project, view, repo, card))?;
        }
        Ok(())
    }
}

/// Releases a card whose checkout failed, at no cost of a try.
pub(super) fn give_back(board: &mut Board, card: &Card, reason: &str) {
    let release = Action::release(card.stamp.clone(), Some(reason.into()));
    board.append(card, release).warn_on_error(board);
    // The remote has the claim, and a background push may not be due for a minute.
    sync::exchange_in_passing(board).warn_on_error(board);
}
