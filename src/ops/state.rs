//! Setting a card aside and taking it up again: `hold`, `release`, `drop` and `reopen`.

use super::note::text_for;
use super::{Board, refusals, sync};
use crate::error::{Code, Result};
use crate::model::rules::state;
use crate::model::{Action, CurrentCard, EventId, State, limits};
use crate::observe::branches;

/// With `force`, even a card that another worktree has claimed.
pub fn hold(board: &mut Board, id: Option<&str>, reason: &str, force: bool) -> Result<CurrentCard> {
    let reason = text_for(board, id, "reason", reason)?;
    change(board, id, force, |over| Action::Hold { over, reason: reason.clone() })
}

pub fn release(
    board: &mut Board,
    id: Option<&str>,
    reason: Option<&str>,
    force: bool,
) -> Result<CurrentCard> {
    let reason = reason.map(|reason| limits::text("reason", reason)).transpose()?;
    change(board, id, force, |over| Action::Release { over, reason: reason.clone(), failed: false })
}

/// Gives a card back after a failed try. A card whose work has landed is left as it is.
pub fn fail(board: &mut Board, id: Option<&str>, error: &str, force: bool) -> Result<CurrentCard> {
    let error = limits::text("error", error)?;
    sync::fetch_in_passing(board)?;
    let card = board.card_or_last(id)?;
    if matches!(card.state, State::Done | State::Landed) {
        return Ok(card.at(board.now()));
    }
    change(board, Some(card.id.as_str()), force, |over| Action::Release {
        over,
        reason: Some(error.clone()),
        failed: true,
    })
}

pub fn drop(board: &mut Board, id: Option<&str>, reason: &str, force: bool) -> Result<CurrentCard> {
    let reason = text_for(board, id, "reason", reason)?;
    change(board, id, force, |over| Action::Drop { over, reason: reason.clone() })
}

pub fn reopen(board: &mut Board, id: Option<&str>, reason: Option<&str>) -> Result<CurrentCard> {
    let reason = reason.map(|reason| limits::text("reason", reason)).transpose()?;
    change(board, id, true, |over| Action::Reopen { over, reason: reason.clone() })
}

/// Appends the event that `action` makes from the card's stamp, which ends any claim.
fn change(
    board: &mut Board,
    id: Option<&str>,
    force: bool,
    action: impl Fn(EventId) -> Action,
) -> Result<CurrentCard> {
    let seen = board.card_or_claimed(id)?;
    let is_live = matches!(state::at(&seen, board.now()), State::Started | State::Submitted);
    if is_live && !force && !board.project.has_claimed(&seen) {
        return Err(refusals::claimed(&board.project, &seen).hint("--force takes it from them"));
    }
    let written = board.write(|project, transaction| {
        branches::record_attempt(project, transaction, &seen)?;
        transaction.push(&seen.id, action(seen.stamp.clone()))
    });
    let card = written.map_err(|error| match refusals::next_step(&seen) {
        Some(hint) if error.code == Code::WrongState => error.hint(hint),
        _ => error,
    })?;
    board.project.local.claim_baseline(&card.id).remove();
    Ok(card.at(board.now()))
}
