//! A slot: a worktree that is kept from card to card, so that builds in it stay warm.

use std::path::PathBuf;
use std::time::Instant;

use super::context::Context;
use super::options::SlotLine;
use crate::checkout::{NewWorktree, add_worktree};
use crate::error::Result;
use crate::evidence::Echo;

use crate::fleet::tree;
use crate::git::Repo;
use crate::model::{CardId, State};
use crate::ops::Board;
use crate::ops::state::hand_over;
use crate::ops::worktree::path_for;
use crate::store::local::{SlotLock, worktree};

pub struct Slot {
    /// Its place among this runner's slots, which its agent is told.
    pub index: usize,
    /// Its place among the clone's slots. Another runner may have the first ones.
    pub number: usize,
    pub path: PathBuf,
    pub actor: String,
    /// What its agent's processes are known by.
    pub tag: String,
    _lock: SlotLock,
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
        if self.worktree().is_some() {
            return Ok(());
        }
        context.doing(self.index, "making its worktree");
        context.at_home(&self.actor, |board| {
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
            let _lock = project.local.network_lock()?;
            project.repo.delete_branches(&[branch]);
            worktree::ensure_name(&repo, &project.observer()?.entropy).map(drop)
        })
    }

    pub fn with_board<T>(
        &self,
        context: &Context<'_>,
        operation: impl FnOnce(&mut Board) -> Result<T>,
    ) -> Result<T> {
        context.with_board(&self.path, &self.actor, operation)
    }
}

/// Lets other slots take any rework of what a killed runner submitted in this worktree. Returns
/// whether it also left a card there that is not submitted.
pub fn recover(board: &mut Board) -> Result<bool> {
    let claimed = board.claimed_here()?;
    for card in claimed.iter().filter(|card| card.state == State::Submitted) {
        if card.claim.as_ref().is_some_and(|claim| claim.expires() > board.now()) {
            hand_over(board, Some(card.id.as_str()))?;
        }
    }
    Ok(claimed.iter().any(|card| card.state == State::Started))
}

/// What the runner knows of a slot.
#[derive(Default)]
pub struct SlotState {
    /// A killed runner, or a job that failed, may have left a card in it.
    pub has_card_left: bool,
    pub is_claiming: bool,
    pub activity: String,
    pub card: Option<SlotCard>,
}

pub struct SlotCard {
    id: CardId,
    title: String,
    /// The worktree of its claim. None if the slot only reviews it.
    worktree: Option<String>,
    since: Instant,
}

impl SlotState {
    pub fn of(context: &Context<'_>, slot: &Slot) -> Self {
        let has_card = || slot.with_board(context, recover).unwrap_or(true);
        let has_card_left = slot.worktree().is_some() && has_card();
        Self { has_card_left, ..Self::default() }
    }

    pub fn take(&mut self, id: CardId, title: String, worktree: Option<String>) {
        self.is_claiming = false;
        self.card = Some(SlotCard { id, title, worktree, since: Instant::now() });
    }

    pub fn is_idle(&self) -> bool {
        self.card.is_none() && !self.is_claiming
    }

    pub fn has(&self, id: &CardId) -> bool {
        self.card.as_ref().is_some_and(|card| card.id == *id)
    }

    pub fn is_working(&self) -> bool {
        self.card.as_ref().is_some_and(|card| card.worktree.is_some())
    }

    /// Whether somebody else has taken its card, or ended the claim. An agent that has asked a
    /// question is left to end by itself.
    pub fn has_lost_card(&self, board: &Board) -> Result<bool> {
        let Some(SlotCard { id, worktree: Some(worktree), .. }) = &self.card else {
            return Ok(false);
        };
        let card = board.card(id.as_str())?;
        Ok(card.state != State::Held && !card.is_claimed_in(Some(worktree)))
    }

    pub fn line(&self) -> SlotLine {
        SlotLine {
            card: self.card.as_ref().map(|card| (card.id.clone(), card.title.clone())),
            activity: self.activity.clone(),
            elapsed: self.card.as_ref().map(|card| card.since.elapsed()).unwrap_or_default(),
        }
    }
}
