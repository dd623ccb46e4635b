//! Refusals that several operations share, each with its next step.

use crate::error::{Code, Error, Result};
use crate::model::rules::rework;
use crate::model::text::{brief, cycle_in_words, duration};
use crate::model::{Card, CardId, State};
use crate::project::Project;
use crate::store::View;

/// The refusal to touch a card that somebody else has claimed.
pub fn claimed(project: &Project, card: &Card) -> Error {
    let id = &card.id;
    let place = if project.has_claimed(card) { "this" } else { "another" };
    let mut message = format!("{id} is {} in {place} worktree", card.state_in_words());
    if let Some(end) = card
        .expires()
        .or(rework::free_from(card))
        .filter(|end| *end > project.now || card.state == State::Started)
    {
        message += &format!(", for {} more", duration(end.since(project.now)));
    }
    let last_card = project.last_card();
    let was_lost =
        last_card.as_ref() == Some(id) && !project.has_claimed(card) && card.attempt.is_some();
    Error::new(Code::Claimed, message).hint(if was_lost {
        format!(
            "this worktree's claim is gone; its commits are kept on their branch, \
             which `git board note {id} TEXT` can point the new holder to"
        )
    } else {
        "`git board ready` lists the cards that are free".into()
    })
}

/// The refusal to work on a card whose question is open.
pub fn unanswered(card: &Card) -> Error {
    let question = brief(card.reason.as_deref().unwrap_or_default());
    Error::new(Code::WrongState, format!("{} waits for an answer: {question}", card.id))
        .hint(format!("`git board answer {} TEXT` answers it", card.id))
}

/// What can be done with a card whose state stands in a command's way.
pub fn next_step(card: &Card) -> Option<String> {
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
pub fn wrong_state(card: &Card) -> Error {
    let hint =
        next_step(card).unwrap_or_else(|| format!("`git board show {}` tells its story", card.id));
    Error::new(Code::WrongState, format!("{} is {}", card.id, card.state_in_words())).hint(hint)
}

/// Refuses a change that has left one of `cards` waiting for itself.
pub fn refuse_cycles(view: &View<'_>, cards: &[CardId]) -> Result<()> {
    for cycle in view.cycles(cards.iter().cloned(), true)? {
        if cycle.iter().any(|id| cards.contains(id)) {
            let message = format!("that would make a cycle: {}", cycle_in_words(&cycle));
            return Err(Error::new(Code::Cycle, message).hint(
                "a card waits for its blockers and for its children; remove one of those links",
            ));
        }
    }
    Ok(())
}

/// The next step for a card whose parts may have been all of it, once they are finished.
pub fn only_parts(view: &View<'_>, card: &Card) -> Result<Option<&'static str>> {
    let parts = view.neighbours(card)?.parts;
    let are_finished = !parts.is_empty() && parts.iter().all(|(_, state)| state.is_finished());
    Ok((are_finished && card.submission().is_none()).then_some(
        "its parts are all finished; if nothing is left, `git board done --no-code REASON` closes it",
    ))
}
