//! Closing a card on somebody's word. It unblocks other cards, and is never `done`.

use crate::attribution::WorkFinder;
use crate::error::{Code, Error, Result};
use crate::model::rules::state;
use crate::model::{Action, Card, Closing, CurrentCard, State, limits};
use crate::ops::Board;
use crate::ops::refusals::{self, wrong_state};

pub fn close(
    board: &mut Board,
    id: Option<&str>,
    how: Closing,
    reason: &str,
) -> Result<CurrentCard> {
    board.refuse_in_slot("close a card")?;
    let reason = limits::text("reason", reason)?;
    let card = board.card_or_claimed(id)?;
    match state::at(&card, board.now()) {
        State::Started if !board.project.has_claimed(&card) => {
            return Err(refusals::claimed(&board.project, &card));
        }
        state if state.is_finished() => return Err(wrong_state(&card)),
        _ => {}
    }
    if how == Closing::NoCode && has_work(board, &card)? {
        let message = format!("{} has commits, so it is not a card with no code", card.id);
        return Err(Error::new(Code::WrongState, message)
            .hint("submit them with `git board done`, or close it unproven with --force REASON"));
    }
    record(board, &card, Action::Close { over: card.stamp.clone(), how, reason, commit: None })
}

pub(super) fn record(board: &mut Board, card: &Card, close: Action) -> Result<CurrentCard> {
    let closed = board.append(card, close)?;
    board.project.local.claim_baseline(&card.id).remove();
    Ok(closed)
}

fn has_work(board: &Board, card: &Card) -> Result<bool> {
    let project = &board.project;
    match project.trunk()? {
        _ if card.subject().is_some() || !card.deliveries.is_empty() => Ok(true),
        Some(_) if project.has_claimed(card) => {
            match board.store.read(|view| WorkFinder::new(project, view).work(card)) {
                Ok(_) => Ok(true),
                // Where nothing can say whose commits are here, the worker's word is all that there is.
                Err(error) if matches!(error.code, Code::NoWork | Code::CannotTell) => Ok(false),
                Err(error) => Err(error),
            }
        }
        _ => Ok(false),
    }
}
