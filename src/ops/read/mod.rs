//! Reading many cards or events: `list`, `search` and `log`, and from code to card.

mod commit;
mod log;
mod release;

pub use commit::{CommitCards, Relation, cards_of_commit};
pub use log::{Log, LogQuery, log};
pub use release::{LandedCard, landed_in};

use super::Board;
use crate::error::{Code, Error, Result};
use crate::model::State;
use crate::model::summary::Summary;
use crate::store::{CardList, Filter, Listed};

/// With no state named, finished cards are left out unless `all`.
pub fn list<T: Listed>(
    board: &Board,
    mut filter: Filter,
    all: bool,
    limit: Option<usize>,
) -> Result<CardList<T>> {
    if filter.states.is_empty() && !all {
        filter.states = State::ALL.iter().copied().filter(|state| !state.is_finished()).collect();
    }
    board.store.read(|view| view.list(&filter, limit, board.project.now))
}

/// The cards to offer for a prefix of an id: with none, those that head the list.
pub fn candidates(board: &Board, prefix: &str) -> Result<Vec<Summary>> {
    const MOST: usize = 50;
    if prefix.is_empty() {
        return Ok(list(board, Filter::default(), false, Some(MOST))?.cards);
    }
    let cards = board.store.read(|view| view.with_prefix(&prefix.to_lowercase(), MOST))?;
    Ok(cards.into_iter().map(|card| Summary::from(&card.at(board.now()))).collect())
}

pub fn search(
    board: &mut Board,
    query: &[String],
    limit: Option<usize>,
) -> Result<CardList<Summary>> {
    const MOST_WORDS: usize = 32;
    let words: Vec<_> =
        query.iter().flat_map(|words| words.split_whitespace()).map(str::to_owned).collect();
    if !(1..=MOST_WORDS).contains(&words.len()) {
        return Err(Error::new(
            Code::InvalidInput,
            format!("a search takes from 1 to {MOST_WORDS} words"),
        )
        .hint("git board search WORD..."));
    }
    // If this fails, the search is slower but still right.
    let _ = board.store.prepare_search();
    board.store.read(|view| view.search(&words, limit, board.project.now))
}
