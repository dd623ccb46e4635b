//! Closing a card on somebody's word. It unblocks other cards, and is never `done`.

use crate::attribution::WorkFinder;
use crate::error::{Code, Error, Result};
use crate::model::rules::state;
use crate::model::{Action, Card, Closing, CurrentCard, Sha, State, limits};
use crate::ops::Board;
use crate::ops::refusals::{self, wrong_state};

pub fn close(
    board: &mut Board,
    id: Option<&str>,
    how: Closing,
    reason: &str,
) -> Result<CurrentCard> {
    let reason = limits::text("reason", reason)?;
    let card = board.card_or_claimed(id)?;
    match state::at(&card, board.now()) {
        State::Started if !board.project.holds(&card) => {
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
    record(board, &card, how, reason, None)
}

/// Closes a card whose work is said to be `commit`, which is older than the card.
pub(super) fn close_by_old_commit(
    board: &mut Board,
    card: &Card,
    commit: Sha,
) -> Result<CurrentCard> {
    let reason = format!("{} was on the trunk before the card existed", commit.short());
    record(board, card, Closing::Force, reason, Some(commit))
}

fn record(
    board: &mut Board,
    card: &Card,
    how: Closing,
    reason: String,
    commit: Option<Sha>,
) -> Result<CurrentCard> {
    let closed =
        board.append(card, Action::Close { over: card.stamp.clone(), how, reason, commit })?;
    board.project.local.claim_baseline(&card.id).remove();
    Ok(closed)
}

fn has_work(board: &Board, card: &Card) -> Result<bool> {
    let project = &board.project;
    match project.trunk()? {
        _ if card.subject().is_some() => Ok(true),
        Some(trunk) if project.holds(card) => {
            board.store.read(|view| Ok(WorkFinder::new(project, view, &trunk).work(card).is_ok()))
        }
        _ => Ok(false),
    }
}
