//! The gap between submitted and landed.

use crate::error::Result;
use crate::model::{CurrentCard, Seconds, State};
use crate::ops::Board;
use crate::stats;
use crate::store::{Filter, View};

/// How long a card's submission has waited so far, or waited until it landed.
#[derive(Debug)]
pub struct Wait {
    pub card: CurrentCard,
    /// None where the landing made no commit to date it by.
    pub length: Option<Seconds>,
}

#[derive(Debug)]
pub struct LandingWaits {
    /// Submissions that are not on the trunk, oldest first.
    pub waiting: Vec<Wait>,
    pub waiting_total: usize,
    /// The cards that were confirmed last, with the wait up to their landing commits.
    pub landed: Vec<Wait>,
}

pub fn gap(board: &Board, limit: usize) -> Result<LandingWaits> {
    let submitted_and_done = |view: &View<'_>| {
        let submitted = view.in_states(&[State::Submitted])?;
        let filter = Filter { states: vec![State::Done], ..Filter::default() };
        Ok((submitted, view.list(&filter, Some(limit), board.project.now)?))
    };
    let (submitted, done) = board.store.read(submitted_and_done)?;
    let wait = |card: CurrentCard| {
        let submitted = card.submission()?.at;
        let length = match card.observation() {
            Some(landing) => stats::wait(submitted, landing.seen.committed),
            None => Some(board.project.now.since(submitted)),
        };
        Some(Wait { length, card })
    };
    let mut waiting: Vec<_> =
        submitted.into_iter().map(|card| card.at(board.now())).filter_map(wait).collect();
    waiting.sort_by_key(|wait| std::cmp::Reverse(wait.length));
    let waiting_total = waiting.len();
    waiting.truncate(limit);
    Ok(LandingWaits {
        waiting,
        waiting_total,
        landed: done.cards.into_iter().filter_map(wait).collect(),
    })
}
