//! What the runner knows of each slot.

use std::time::Instant;

use super::options::SlotLine;
use crate::error::Result;
use crate::model::{CardId, State};
use crate::ops::Board;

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
