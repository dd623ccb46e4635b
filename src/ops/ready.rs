//! What can be started, and why a card cannot.

use serde::Serialize;

use super::Board;
use crate::error::{Code, Error, Result};
use crate::model::rules::readiness::{self, Obstacle};
use crate::model::rules::state;
use crate::model::summary::Summary;
use crate::model::text::{count, cycle_in_words, some_of};
use crate::model::{Card, CardId, State};
use crate::observe::cycles;
use crate::project::Project;
use crate::store::{Assignee, CardList, Filter, View};

pub fn ready(board: &Board, filter: &Filter, limit: Option<usize>) -> Result<CardList<Summary>> {
    board.store.read(|view| view.ready(filter, limit, board.now()))
}

/// How many of a card's children are finished, apart from dropped ones.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Progress {
    pub done: usize,
    pub closed: usize,
    pub total: usize,
}

impl Progress {
    pub(super) fn of(parts: &[(CardId, State)]) -> Option<Self> {
        let count = |wanted| parts.iter().filter(|(_, state)| *state == wanted).count();
        (!parts.is_empty()).then(|| Self {
            done: count(State::Done),
            closed: count(State::Closed),
            total: parts.len() - count(State::Dropped),
        })
    }
}

/// Why an open card is not ready, in words.
pub(super) fn obstacles(project: &Project, view: &View<'_>, card: &Card) -> Result<Vec<String>> {
    if state::at(card, project.now) != State::Open {
        return Ok(Vec::new());
    }
    let listed = |cards: Vec<(CardId, State)>| -> Result<String> {
        let mut names = Vec::new();
        for (id, stored) in cards {
            let started = if stored == State::Started { view.card(&id)? } else { None };
            names.push(format!(
                "{id} ({})",
                started.map_or(stored, |card| state::at(&card, project.now))
            ));
        }
        Ok(some_of(names))
    };
    let mut reasons = Vec::new();
    if let Some(cycle) =
        cycles::remaining(&project.local, view)?.iter().find(|cycle| cycle.contains(&card.id))
    {
        reasons.push(format!("it is in a cycle: {}", cycle_in_words(cycle)));
    }
    for obstacle in readiness::of(card, view.neighbours(card)?).obstacles_at(project.now) {
        reasons.push(match obstacle {
            Obstacle::Blockers(blockers) => format!("it waits for {}", listed(blockers)?),
            Obstacle::Parts(parts) => format!("its parts are not finished: {}", listed(parts)?),
            Obstacle::Deferred(until) => format!("it is deferred until {until}"),
            Obstacle::Exhausted => {
                format!(
                    "it keeps failing, and needs a person: `git board reopen {}` puts it back",
                    card.id
                )
            }
            Obstacle::State(_) | Obstacle::Claimed(_) => continue,
        });
    }
    Ok(reasons)
}

/// The refusal of `start --next`.
pub(super) fn nothing_ready(project: &Project, view: &View<'_>, filter: &Filter) -> Result<Error> {
    let mut parts = Vec::new();
    for state in State::ALL.iter().copied().filter(|state| !state.is_finished()) {
        let page: CardList =
            view.list(&Filter { states: vec![state], ..filter.clone() }, Some(1), project.now)?;
        let Some(first) = page.cards.first() else { continue };
        let mut part = format!("{} {state}", count(page.total, "card"));
        if let Some(why) = obstacles(project, view, first)?.first() {
            part += &format!(" (of {}, {why})", first.id);
        }
        parts.push(part);
    }
    if parts.is_empty() && matches!(filter.assignee, Assignee::NobodyOr(_)) {
        let anybodys =
            Filter { states: vec![State::Open], assignee: Assignee::Any, ..filter.clone() };
        let page: CardList = view.list(&anybodys, Some(1), project.now)?;
        if let Some(name) = page.cards.first().and_then(|card| card.assignee.as_ref()) {
            let cards = count(page.total, "card");
            let message = format!("nothing is ready: {cards} kept for others, such as {name}");
            return Ok(Error::new(Code::NothingLeft, message)
                .hint("`git board edit ID --assignee none` frees one"));
        }
    }
    if parts.is_empty() {
        return Ok(Error::new(Code::NothingLeft, "nothing is ready: no unfinished card matches")
            .hint("`git board add TITLE` adds one"));
    }
    Ok(Error::new(Code::NothingReady, format!("nothing is ready: {}", parts.join(", ")))
        .hint("`git board start --next --wait` waits for one; `git board show ID` says what a card waits for"))
}
