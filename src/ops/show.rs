//! One card, with everything that is known of it.

use serde::Serialize;

use super::drift::FindingState;
use super::ready::{self, Progress};
use super::report::{Assessment, assess};
use super::{Board, WarnOnError, next};
use crate::attribution::sharers;
use crate::error::Result;
use crate::model::rules::confirmation::Lack;
use crate::model::rules::next::Who;
use crate::model::{Action, Card, CardId, CurrentCard, Flag, Sha, State, is_default, summary};
use crate::observe::plans::ticks;
use crate::observe::{branches, is_audited, leases, on_trunk};
use crate::store::Record;

#[derive(Debug, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub record: Record,
    /// For a note, whether its origin commit is on the trunk. Absent if this clone cannot tell.
    #[serde(skip_serializing_if = "is_default")]
    pub on_trunk: Option<bool>,
    /// For a finding, whether it still holds. Only the views work that out.
    #[serde(skip)]
    pub finding: Option<FindingState>,
}

/// A card and its events, oldest first.
#[derive(Debug, Serialize)]
pub struct Story {
    #[serde(flatten)]
    pub card: CurrentCard,
    /// Who must act next.
    pub next: Who,
    /// The cards that it still waits for.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "summary::all")]
    pub blockers: Vec<CurrentCard>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<Flag>,
    /// The other cards that one of its commits finishes too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<CardId>,
    /// Why it is `landed` and not `done`.
    #[serde(skip)]
    pub lack: Option<Lack>,
    /// This clone has looked at the whole trunk, and found no sign of the card's submission.
    #[serde(skip)]
    pub is_surely_unlanded: bool,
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
    pub progress: Option<Progress>,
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

pub fn show(board: &mut Board, id: Option<&str>, limit: Option<usize>) -> Result<Story> {
    let now = board.now();
    let mut card = board.card_or_last(id)?;
    if card.has_lapsed(now)
        && leases::renew_if_earned(&board.project, &mut board.store, &card).warn_on_error(board)
            == Some(true)
    {
        card = board.card(card.id.as_str())?;
    }
    let unpushed = next::is_unpushed(board, &card)?;
    let (records, events_total) = board.store.read(|view| view.history(Some(&card.id), limit))?;
    let events = entries(board, &card, records)?;
    let project = &board.project;
    board
        .store
        .read(|view| {
            branches::mark_if_outdated(project, view, &mut card)?;
            let flag = board.store.flags().of(&card).cloned();
            let lack = if card.state == State::Landed { next::lack(board, &card)? } else { None };
            Ok(Story {
                next: next::next(board, &card, unpushed, lack.as_ref()).who,
                blockers: view
                    .blockers(&card)?
                    .into_iter()
                    .map(|blocker| blocker.at(now))
                    .collect(),
                shares: sharers(view, &card)?,
                lack,
                is_surely_unlanded: card.state == State::Submitted
                    && flag.is_none()
                    && is_audited(project, card.present_target())?,
                flag,
                unpushed,
                checked: card.submission().map(|submission| submission.proof.is_some()),
                not_ready: ready::obstacles(project, view, &card)?,
                progress: Progress::of(&view.neighbours(&card)?.parts),
                in_flight: ticks::in_flight(project, &card)?,
                provisional: is_provisional(board, &card)?,
                assessment: assess(board, &card)?,
                events: Vec::new(),
                events_total,
                card: card.clone().at(now),
            })
        })
        .map(|story| Story { events, ..story })
}

/// The events, oldest first, with whether each note was written on a commit that the trunk has.
fn entries(board: &mut Board, card: &Card, newest_first: Vec<Record>) -> Result<Vec<Entry>> {
    let origin_of_note = |record: &Record| -> Option<Sha> {
        record.event.origin.clone().filter(|_| matches!(record.event.action, Action::Note { .. }))
    };
    let mut answers = Default::default();
    if let Some(trunk) = board.project.trunk()? {
        let origins = newest_first.iter().filter_map(origin_of_note).collect();
        answers = on_trunk::origins(&board.project, &mut board.store, &trunk, card, origins)?;
    }
    let entry = |record| Entry {
        on_trunk: origin_of_note(&record).and_then(|origin| answers.get(&origin).copied()),
        finding: None,
        record,
    };
    Ok(newest_first.into_iter().rev().map(entry).collect())
}

fn is_provisional(board: &Board, card: &Card) -> Result<bool> {
    if let (State::Started, Some(claim)) = (card.state, &card.claim)
        && let Some(link) = board.shared_link()?
    {
        let theirs = board.project.repo.read_ref(&link.tracking)?;
        return Ok(!board.store.read(|view| view.is_published(&claim.id, theirs))?);
    }
    Ok(false)
}
