//! Reading the board: `list`, `search`, `show` and `log`.

use std::collections::HashMap;

use serde::Serialize;

use super::report::{Assessment, assess};
use super::{Board, audit, lease, on_trunk, plan, ready};
use crate::audit::{Flag, Trunk};
use crate::error::{Code, Error, Result};
use crate::model::summary::Summary;
use crate::model::{Action, Card, State, is_default};
use crate::store::{Filter, Listed, Page, Record};

/// With no state named, finished cards are left out unless `all`.
pub fn list<T: Listed>(
    board: &Board,
    mut filter: Filter,
    all: bool,
    limit: Option<usize>,
) -> Result<Page<T>> {
    if filter.states.is_empty() && !all {
        filter.states = State::ALL.iter().copied().filter(|state| !state.is_finished()).collect();
    }
    board.store.read(|view| view.list(&filter, limit, board.now))
}

/// The cards to offer for a prefix of an id: with none, those that head the list.
pub fn candidates(board: &Board, prefix: &str) -> Result<Vec<Summary>> {
    const MOST: usize = 50;
    match prefix {
        "" => Ok(list(board, Filter::default(), false, Some(MOST))?.cards),
        _ => {
            let cards = board.store.read(|view| view.with_prefix(&prefix.to_lowercase(), MOST))?;
            Ok(cards.iter().map(Summary::from).collect())
        }
    }
}

pub fn search(board: &Board, query: &[String], limit: Option<usize>) -> Result<Page<Summary>> {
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
    board.aside(board.store.prepare_search());
    board.store.read(|view| view.search(&words, limit, board.now))
}

#[derive(Debug, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub record: Record,
    /// For a note, whether its origin commit is on the trunk. Absent if this clone cannot tell.
    #[serde(skip_serializing_if = "is_default")]
    pub on_trunk: Option<bool>,
}

/// A card and its events, oldest first.
#[derive(Debug, Serialize)]
pub struct Story {
    #[serde(flatten)]
    pub card: Card,
    /// The cards that it still waits for.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "crate::model::summary::all")]
    pub blockers: Vec<Card>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<Flag>,
    /// Its work is on the local trunk, which has not been pushed.
    #[serde(skip_serializing_if = "is_default")]
    pub unpushed: bool,
    /// Whether its submission passed any gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<bool>,
    /// Why it is not ready, if it is open.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_ready: Vec<String>,
    /// How its children stand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<ready::Progress>,
    /// Where its box in a plan is ticked, ahead of the trunk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_flight: Option<String>,
    /// The remote of a shared board does not have its claim.
    #[serde(skip_serializing_if = "is_default")]
    pub provisional: bool,
    pub assessment: Assessment,
    pub events: Vec<Entry>,
    pub events_total: usize,
}

pub fn show(board: &Board, id: Option<&str>, limit: Option<usize>) -> Result<Story> {
    let mut card = board.card_or_last(id)?;
    if card.expires().is_some_and(|end| end <= board.now)
        && board.aside(lease::revive(board, std::slice::from_ref(&card))) == Some(true)
    {
        card = board.card(card.id.as_str())?;
    }
    let trunk = board.trunk()?;
    let ((mut records, events_total), blockers, flag) = board.store.read(|view| {
        Ok((view.history(Some(&card.id), limit)?, view.blockers(&card)?, Flag::of(view, &card)?))
    })?;
    records.reverse();
    let (mut unpushed, mut on_trunk) = (false, HashMap::new());
    if let Some(trunk) = &trunk {
        mark_outdated(board, trunk, &mut card)?;
        unpushed = !audit::unpushed(board, trunk, std::slice::from_ref(&card))?.is_empty();
        let notes =
            records.iter().filter(|record| matches!(record.event.action, Action::Note { .. }));
        on_trunk = on_trunk::origins(
            board,
            trunk,
            &card,
            notes.filter_map(|note| note.event.origin.clone()).collect(),
        )?;
    }
    let entry = |record: Record| {
        let origin = record
            .event
            .origin
            .as_ref()
            .filter(|_| matches!(record.event.action, Action::Note { .. }));
        Entry { on_trunk: origin.and_then(|origin| on_trunk.get(origin).copied()), record }
    };
    let events = records.into_iter().map(entry).collect();
    let (assessment, checked) =
        (assess(board, &card)?, card.submission.as_ref().map(|s| s.proof.is_some()));
    let claim = card.claim.as_ref().filter(|_| card.state == State::Started);
    let link = if claim.is_some() { board.sharing()? } else { None };
    let theirs = link.map(|link| board.repo.read_ref(&link.tracking)).transpose()?;
    let (not_ready, progress, provisional) = board.store.read(|view| {
        let is_published = claim
            .zip(theirs)
            .map(|(claim, theirs)| view.is_published(&claim.id, theirs))
            .transpose()?;
        Ok((
            ready::obstacles(board, view, &card)?,
            ready::progress(&view.children(&card.id)?),
            is_published == Some(false),
        ))
    })?;
    let in_flight = plan::in_flight(board, &card)?;
    let card = card.at(board.now);
    Ok(Story {
        card,
        blockers,
        flag,
        unpushed,
        checked,
        not_ready,
        progress,
        in_flight,
        provisional,
        assessment,
        events,
        events_total,
    })
}

/// Without hooks, nothing has yet recorded the commits that a submitted branch gained.
pub(super) fn mark_outdated(board: &Board, trunk: &Trunk, card: &mut Card) -> Result<()> {
    if card.state == State::Submitted {
        let news =
            board.store.read(|view| board.with_audit(trunk, |audit| audit.news_of(view, card)))?;
        if let (Some(Action::Progress { .. }), Some(submission)) = (news, &mut card.submission) {
            submission.outdated = true;
        }
    }
    Ok(())
}

/// Events, newest first.
#[derive(Debug, Serialize)]
pub struct Log {
    pub events: Vec<Record>,
    pub total: usize,
}

pub fn log(board: &Board, id: Option<&str>, limit: Option<usize>) -> Result<Log> {
    let card = id.map(|id| board.card(id)).transpose()?;
    let (events, total) =
        board.store.read(|view| view.history(card.as_ref().map(|card| &card.id), limit))?;
    Ok(Log { events, total })
}
