//! The cards whose work is in this worktree.

use crate::error::{Code, Result};
use crate::model::{Card, State};
use crate::ops::Board;

/// Whether this worktree's files are the card's. Once it is submitted, another branch is other
/// work.
pub(super) fn is_here(board: &Board, card: &Card) -> Result<bool> {
    let branch = card.claim.as_ref().and_then(|claim| claim.branch.as_ref());
    Ok(board.project.has_claimed(card)
        && (card.state == State::Started || board.project.repo.head()?.branch.as_ref() == branch))
}

/// The cards that this worktree is working on, oldest first.
pub(super) fn worked_on_here(board: &Board) -> Result<Vec<Card>> {
    match board.card_or_claimed(None) {
        Ok(card) => Ok(if is_here(board, &card)? { vec![card] } else { Vec::new() }),
        Err(error) if error.code == Code::AmbiguousCard => {
            let mut cards = board.claimed_here()?;
            cards.retain(|card| card.state == State::Started);
            Ok(cards)
        }
        Err(error) if matches!(error.code, Code::NoCardClaimed | Code::NoBoard | Code::Claimed) => {
            Ok(Vec::new())
        }
        Err(error) => Err(error),
    }
}
