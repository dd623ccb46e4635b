//! The inbox, and the cards that this worktree has claimed.

use std::collections::BTreeMap;

use super::Board;
use super::inbox::{Inbox, inbox};
use crate::error::Result;
use crate::model::State;
use crate::store::CardList;

#[derive(Debug)]
pub struct Status {
    pub inbox: Inbox,
    /// The cards that this worktree has claimed.
    pub claimed: CardList,
    pub counts: BTreeMap<State, usize>,
}

/// Each list has its first `limit` cards.
pub fn status(board: &mut Board, limit: Option<usize>) -> Result<Status> {
    let now = board.now();
    let limit = limit.unwrap_or(usize::MAX);
    let mut claimed = board.claimed_here()?;
    claimed.sort_by_key(|card| card.state);
    let total = claimed.len();
    let cards = claimed.into_iter().take(limit).map(|card| card.at(now)).collect();
    Ok(Status {
        inbox: inbox(board, 0..limit)?,
        claimed: CardList { cards, total },
        counts: board.store.read(|view| view.counts(now))?.into_iter().collect(),
    })
}
