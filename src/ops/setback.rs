//! Recording why a submission does not land, so that it has a next owner.

use super::Board;
use super::verdict::judge;
use crate::error::{Code, Result};
use crate::model::{Action, Card, State};

/// Appends an event about a submission, unless other work has been submitted meanwhile.
pub(super) fn record(board: &mut Board, card: &Card, action: &Action) -> Result<()> {
    let observer = board.project.observer()?;
    match board.write_as(&observer, |_, transaction| transaction.push(&card.id, action.clone())) {
        Err(error) if error.code == Code::WrongState => Ok(()),
        written => written.map(drop),
    }
}

/// Returns the card to its worker. `reason` goes on the board, so it must hold nothing that a
/// program printed.
pub(super) fn send_back(board: &mut Board, card: &Card, reason: &str) -> Result<()> {
    let Some(submission) = card.submission().map(|last| last.id.clone()) else { return Ok(()) };
    record(board, card, &Action::SendBack { submission, reason: reason.to_owned() })
}

/// Sends back the submitted cards that have the commits of `dropped` beneath their own.
pub(super) fn send_back_stacked_on(board: &mut Board, dropped: &Card) -> Result<()> {
    for card in board.store.read(|view| view.in_states(&[State::Submitted]))? {
        let Some(submission) = card.submission().filter(|it| it.sent_back.is_none()) else {
            continue;
        };
        let work = board.store.read(|view| view.work(&submission.id))?;
        // A card whose commits this clone lacks is left to the queue.
        if work.is_some_and(|work| work.base != work.floor || work.mixed)
            && let Ok(judged) = judge(board, card.clone())
            && judged.facts.abandoned.contains(&dropped.id.to_string())
        {
            send_back(board, &card, &judged.ruling.reason)?;
        }
    }
    Ok(())
}
