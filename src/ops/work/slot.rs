//! A slot: a worktree that is kept from card to card, so that builds in it stay warm.

use std::path::PathBuf;

use super::context::Context;
use crate::checkout::{NewWorktree, add_worktree};
use crate::error::{Context as _, Result};
use crate::evidence::Echo;
use crate::files::children;
use crate::fleet::tree;
use crate::git::Repo;
use crate::model::State;
use crate::ops::state::hand_over;
use crate::ops::worktree::path_for;
use crate::ops::{Board, Notice};
use crate::store::local::{RunnerLock, slot_number, worktree};

pub struct Slot {
    /// Its place among this runner's slots, which its agent is told.
    pub index: usize,
    /// Its place among the clone's slots. Another runner may have the first ones.
    pub number: usize,
    pub path: PathBuf,
    pub actor: String,
    /// What its agent's processes are known by.
    pub tag: String,
    _lock: RunnerLock,
}

impl Slot {
    /// Takes the first `count` slots that no other runner has, and any further ones that an earlier
    /// runner has left. Ends whatever that runner's agents left running in them.
    pub fn take(context: &Context<'_>, board: &Board, count: usize) -> Result<Vec<Self>> {
        let local = &board.project.local;
        let mut slots = Vec::new();
        let mut number = 0;
        while slots.len() < count || local.has_slot(number) {
            if let Some(lock) = local.lock_slot(number)? {
                if let Some(earlier) = local.slot_tag(number).load() {
                    tree::end(&earlier);
                }
                let tag = format!("{}{number}.", context.tag);
                local.slot_tag(number).save(&tag)?;
                slots.push(Self {
                    index: slots.len(),
                    number,
                    path: path_for(&board.project.repo, &format!("slot-{number}")),
                    actor: format!("{}-{number}@{}", context.options.agent.name(), context.user),
                    tag,
                    _lock: lock,
                });
            }
            number += 1;
        }
        Ok(slots)
    }

    /// Its worktree, unless that has yet to be made. A whole one has a name on the board.
    pub fn worktree(&self) -> Option<Repo> {
        let repo = Repo::open_own_worktree(&self.path).ok()?;
        worktree::names(repo.git_dir()).map(|_| repo)
    }

    /// Makes its worktree, unless there is one.
    pub fn prepare(&self, context: &Context<'_>) -> Result<()> {
        if let Some(repo) = self.worktree() {
            repo.remove_own_locks();
            return Ok(());
        }
        context.doing(self.index, "making its worktree");
        context.at_home(&self.actor, |board| {
            self.set_aside(board)?;
            let project = &board.project;
            let branch = format!("git-board-slot-{}", self.number);
            {
                // A kill may have left half of one, or somebody may have deleted its folder.
                let _lock = project.local.network_lock()?;
                let _ = project.repo.discard_worktree_and_branch(&self.path, Some(&branch));
            }
            let commit = project.require_trunk_tip()?;
            let new = NewWorktree { path: &self.path, branch: &branch, commit };
            add_worktree(project, &project.policy()?.checkout, new, Echo::SILENT, |_| Ok(()))?;
            let repo = Repo::open_own_worktree(&self.path)?;
            repo.detach()?;
            slot_number(&repo).save(&self.number)?;
            let _lock = project.local.network_lock()?;
            project.repo.delete_branches(&[branch]);
            worktree::ensure_name(&repo, &project.observer()?.entropy).map(drop)
        })
    }

    /// Moves away what is left of a worktree that is of no more use, since it may hold work.
    pub fn set_aside(&self, board: &Board) -> Result<()> {
        if children(&self.path).is_empty() {
            return Ok(());
        }
        let new = self.path.with_extension(format!("broken-{}", board.now().0));
        std::fs::rename(&self.path, &new).cannot(format_args!("move {}", self.path.display()))?;
        let message =
            format!("A slot is broken, and is made anew. Its files are in {}.", new.display());
        board.notify(Notice::Info(message));
        Ok(())
    }

    /// Lets other slots take any rework of what a killed runner submitted here. Returns whether it
    /// may also have left a card that is not submitted.
    pub fn recover(&self, context: &Context<'_>) -> bool {
        let recover = |board: &mut Board| {
            board.project.repo.remove_own_locks();
            let claimed = board.claimed_here()?;
            for card in claimed.iter().filter(|card| card.state == State::Submitted) {
                if card.claim.as_ref().is_some_and(|claim| claim.expires() > board.now()) {
                    hand_over(board, Some(card.id.as_str()))?;
                }
            }
            Ok(claimed.iter().any(|card| card.state == State::Started))
        };
        self.worktree().is_some() && self.with_board(context, recover).unwrap_or(true)
    }

    pub fn with_board<T>(
        &self,
        context: &Context<'_>,
        operation: impl FnOnce(&mut Board) -> Result<T>,
    ) -> Result<T> {
        context.with_board(&self.path, &self.actor, operation)
    }
}

/// Whether an actor is a slot of any runner: `AGENT-NUMBER@USER`.
pub fn is_slot(actor: &str) -> bool {
    let number = actor.split_once('@').and_then(|(name, _)| name.rsplit_once('-'));
    number.is_some_and(|(_, number)| number.parse::<usize>().is_ok())
}
