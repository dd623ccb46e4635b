//! Taking the board out.

use serde::Serialize;

use crate::error::Result;
use crate::exchange::archive;
use crate::model::{CurrentCard, State};
use crate::ops::Board;
use crate::store::{Record, View};

#[derive(Debug, Serialize)]
pub struct Exported {
    pub cards: usize,
    pub events: usize,
}

/// A card and what happened to it, oldest first.
pub struct Story {
    pub card: CurrentCard,
    pub events: Vec<Record>,
}

/// Runs `write` on one state of the board. It may run again, so it returns all that it made.
fn whole<T>(board: &Board, write: impl Fn(&View<'_>) -> Result<T>) -> Result<(Exported, T)> {
    board.absence().map_or(Ok(()), Err)?;
    board.store.read(|view| {
        Ok((Exported { cards: view.cards_logged()?, events: view.events_logged()? }, write(view)?))
    })
}

/// The log as JSON lines that `import` reads.
pub fn export(board: &Board) -> Result<(Exported, String)> {
    whole(board, |view| {
        let mut text = Vec::new();
        archive::write(&board.project.repo, view, &mut text)?;
        Ok(String::from_utf8(text).expect("an export is written from strings"))
    })
}

/// What `tell` makes of each card, by state and then by age.
pub fn stories<T>(
    board: &Board,
    tell: impl Fn(&Story) -> T,
) -> Result<(Exported, Vec<(State, T)>)> {
    whole(board, |view| {
        let mut told = Vec::new();
        for card in view.in_states(State::ALL)? {
            let story =
                Story { events: view.applied_events(&card.id)?, card: card.at(board.project.now) };
            told.push((story.card.state, tell(&story)));
        }
        told.sort_by_key(|(state, _)| *state);
        Ok(told)
    })
}
