//! Putting a card aside and taking it up again: `hold`, `release`, `drop` and `reopen`.

use super::Board;
use super::note::text_for;
use crate::audit::{Outset, Trunk};
use crate::error::{Code, Error, Result};
use crate::model::{Action, Card, EventId, State, limits};
use crate::store::Transaction;

/// With `force`, even a card whose live claim another worktree holds.
pub fn hold(board: &Board, id: Option<&str>, reason: &str, force: bool) -> Result<Card> {
    let reason = text_for(board, id, "reason", reason)?;
    change(board, id, force, |over| Action::Hold { over, reason: reason.clone() })
}

pub fn release(board: &Board, id: Option<&str>, reason: Option<&str>, force: bool) -> Result<Card> {
    let reason = reason.map(|reason| limits::text("reason", reason)).transpose()?;
    change(board, id, force, |over| Action::Release { over, reason: reason.clone(), failed: false })
}

/// Gives a card back after a failed try, unless the record shows that its work has landed: that stands.
pub fn fail(board: &Board, id: Option<&str>, error: &str, force: bool) -> Result<Card> {
    let error = limits::text("error", error)?;
    if let Some(link) = board.shared_link()? {
        board.aside(super::start::fetch(board, &link));
    }
    let card = board.card_or_last(id)?;
    if matches!(card.state, State::Done | State::Landed) {
        return Ok(card);
    }
    change(board, Some(card.id.as_str()), force, |over| Action::Release {
        over,
        reason: Some(error.clone()),
        failed: true,
    })
}

/// Records where a started card's work is, for whoever takes it next. Returns the card after that.
pub(super) fn record_attempt(
    board: &Board,
    transaction: &mut Transaction<'_, '_>,
    trunk: Option<&Trunk>,
    card: &Card,
) -> Result<Card> {
    let view = transaction.view()?;
    let trunk = trunk.filter(|_| card.state == State::Started);
    match trunk
        .map(|trunk| board.with_audit(trunk, |audit| audit.news_of(&view, card)))
        .transpose()?
        .flatten()
    {
        Some(progress) => transaction.push(&card.id, progress),
        None => Ok(card.clone()),
    }
}

pub fn drop(board: &Board, id: Option<&str>, reason: &str, force: bool) -> Result<Card> {
    let reason = text_for(board, id, "reason", reason)?;
    change(board, id, force, |over| Action::Drop { over, reason: reason.clone() })
}

pub fn reopen(board: &Board, id: Option<&str>, reason: Option<&str>) -> Result<Card> {
    let reason = reason.map(|reason| limits::text("reason", reason)).transpose()?;
    change(board, id, true, |over| Action::Reopen { over, reason: reason.clone() })
}

fn change(
    board: &Board,
    id: Option<&str>,
    force: bool,
    action: impl Fn(EventId) -> Action,
) -> Result<Card> {
    let seen = board.card_or_held(id)?;
    let is_live = matches!(seen.clone().at(board.now).state, State::Started | State::Submitted);
    if is_live && !force && !board.holds(&seen) {
        return Err(board.taken(&seen).hint("--force takes it from them"));
    }
    let trunk = board.trunk()?;
    let card = board.write(|transaction| {
        record_attempt(board, transaction, trunk.as_ref(), &seen)?;
        transaction.push(&seen.id, action(seen.stamp.clone()))
    });
    let card = card.map_err(|error| match next_step(&seen) {
        Some(hint) if error.code == Code::WrongState => error.hint(hint),
        _ => error,
    })?;
    Outset::forget(&board.store, &card.id);
    Ok(card)
}

/// What can be done with a card whose state stands in a command's way.
pub(super) fn next_step(card: &Card) -> Option<String> {
    let id = &card.id;
    Some(match card.state {
        State::Open | State::Held => format!("`git board start {id}` takes it"),
        State::Started => format!("`git board release {id}` gives it back"),
        State::Landed => {
            format!("`git board done {id}` confirms it; `git board reopen {id}` continues it")
        }
        State::Submitted => return None,
        _ => format!("`git board reopen {id}` opens it again"),
    })
}

/// The refusal of a command that the card's state does not allow.
pub(super) fn wrong_state(card: &Card) -> Error {
    let hint =
        next_step(card).unwrap_or_else(|| format!("`git board show {}` tells its story", card.id));
    Error::new(Code::WrongState, format!("{} is {}", card.id, card.standing())).hint(hint)
}
