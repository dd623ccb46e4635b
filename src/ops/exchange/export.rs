//! Exporting the board.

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
pub struct CardWithEvents {
    pub card: CurrentCard,
    pub events: Vec<Record>,
}

/// Counts the board and runs `write` on the same state of it. A read may be retried, so `write`
/// returns its output and prints nothing.
fn with_counts<T>(board: &Board, write: impl Fn(&View<'_>) -> Result<T>) -> Result<(Exported, T)> {
    if let Some(absence) = board.absence() {
        return Err(absence);
    }
    board.store.read(|view| {
        let exported = Exported { cards: view.cards_logged()?, events: view.events_logged()? };
        Ok((exported, write(view)?))
    })
}

/// The log as JSON lines that `import` reads.
pub fn export(board: &Board) -> Result<(Exported, String)> {
    with_counts(board, |view| {
        let mut text = Vec::new();
        archive::write(&board.project.repo, view, &mut text)?;
        Ok(String::from_utf8(text).expect("an export is written from strings"))
    })
}

/// Each card's state and what `render` makes of it, ordered by state and then by age.
pub fn map_cards<T>(
    board: &Board,
    render: impl Fn(&CardWithEvents) -> T,
) -> Result<(Exported, Vec<(State, T)>)> {
    with_counts(board, |view| {
        let mut rendered = Vec::new();
        for card in view.in_states(State::ALL)? {
            let events = view.applied_events(&card.id)?;
            let card = card.at(board.project.now);
            rendered.push((card.state, render(&CardWithEvents { card, events })));
        }
        rendered.sort_by_key(|(state, _)| *state);
        Ok(rendered)
    })
}
