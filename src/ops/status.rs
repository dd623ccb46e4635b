//! What needs attention, and the card held here.

use std::collections::BTreeMap;

use serde::Serialize;

use super::gates::failed_landing;
use super::{Board, audit, read};
use crate::audit::{Flag, FlagKind, Trunk, trunk};
use crate::error::Result;
use crate::model::{Card, Concern, State, summary};
use crate::store::{Filter, Record, Status as Skipped};

const SHOWN: usize = 10;
/// How many submissions, beside those held here, are searched for what the index does not know.
const SEARCHED: usize = 20;

#[derive(Debug, Serialize)]
pub struct Attention {
    #[serde(serialize_with = "summary::one")]
    pub card: Card,
    #[serde(flatten)]
    pub concern: Concern,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<Flag>,
}

#[derive(Debug, Serialize)]
pub struct Status {
    /// The cards that this worktree has in hand.
    #[serde(serialize_with = "summary::all")]
    pub cards: Vec<Card>,
    pub total: usize,
    pub attention: Vec<Attention>,
    pub attention_total: usize,
    /// This worktree's recent events that lost a race.
    pub lost: Vec<Record>,
    /// Cards that wait for each other, after edits in two clones.
    pub cycles: Vec<Vec<crate::model::CardId>>,
    /// The trunk's name, if this clone has no such branch.
    pub missing_trunk: Option<String>,
    /// Why landings may be going unseen.
    pub stalled: Option<String>,
    pub counts: BTreeMap<State, usize>,
    /// Events that a shared board's remote lacks.
    pub unpublished: usize,
    /// Events that this version skipped.
    pub malformed: usize,
    pub unknown: usize,
}

pub fn status(board: &Board) -> Result<Status> {
    let mut held = board.held()?;
    let total = held.len();
    held.sort_by_key(|card| card.state);
    held.truncate(SHOWN);
    let mut attention = Vec::new();
    let mut missing_trunk = None;
    let trunk = board.trunk()?;
    if let Some(trunk) = &trunk {
        missing_trunk =
            (trunk.tip.is_none() && board.repo.head()?.commit.is_some()).then(|| trunk.name());
        held.iter_mut().try_for_each(|card| read::mark_outdated(board, trunk, card))?;
        attention.extend(
            audit::unpushed(board, trunk, &held)?.into_iter().map(|(card, _)| Attention {
                card,
                concern: Concern::Unpushed,
                flag: None,
            }),
        );
    }
    let (flagged, page, counts, malformed, unknown) = board.store.read(|view| {
        // An unfetched branch is the normal case, so "cannot tell" needs attention only if a fetch is due.
        let mut flagged = Vec::new();
        for flag in Flag::all(view)?
            .into_iter()
            .filter(|flag| flag.kind != FlagKind::CannotTell || flag.finding.lacks_history())
        {
            flagged.extend(view.card(&flag.card)?.map(|card| Attention {
                card,
                concern: Concern::Flagged,
                flag: Some(flag),
            }));
        }
        let page = view.concerning(SHOWN, board.now)?;
        Ok((
            flagged,
            page,
            view.counts(board.now)?,
            view.skipped(Skipped::Malformed)?,
            view.skipped(Skipped::Unknown)?,
        ))
    })?;
    attention.splice(0..0, flagged);
    let left_out = page.total - page.cards.len();
    for card in page.cards.into_iter().chain(held.clone()) {
        let is_listed = attention.iter().any(|other| other.card.id == card.id);
        if let Some((concern, _)) =
            card.concern().filter(|&(_, from)| from <= board.now && !is_listed)
        {
            attention.push(Attention { card, concern, flag: None });
        }
    }
    let is_waiting = counts.iter().any(|&(state, cards)| state == State::Submitted && cards > 0);
    if is_waiting {
        let mut stuck = stuck(board, trunk.as_ref(), &held)?;
        stuck.retain(|item| attention.iter().all(|other| other.card.id != item.card.id));
        attention.extend(stuck);
    }
    let attention_total = attention.len() + left_out;
    attention.truncate(SHOWN);
    let unpublished = board
        .shared_link()?
        .map(|link| board.with_syncer(&link, |syncer| syncer.unpublished()))
        .transpose()?;
    let mut lost = board.losses()?;
    lost.truncate(SHOWN);
    let stalled = super::doctor::stalled(board, trunk.as_ref(), is_waiting)?;
    Ok(Status {
        stalled,
        cards: held.into_iter().map(|card| card.at(board.now)).collect(),
        total,
        attention,
        attention_total,
        lost,
        cycles: board.store.read(super::ready::known_cycles)?,
        missing_trunk,
        counts: counts.into_iter().collect(),
        unpublished: unpublished.unwrap_or(0),
        malformed,
        unknown,
    })
}

/// Submissions that failed a gate in `land`, and then those that wait for a required review.
fn stuck(board: &Board, trunk: Option<&Trunk>, held: &[Card]) -> Result<Vec<Attention>> {
    // `doctor` and `done` report a policy that cannot be read.
    let policy = trunk::policy(&board.repo, trunk).unwrap_or_default();
    if policy.gates.is_empty() && !policy.review.required {
        return Ok(Vec::new());
    }
    board.store.read(|view| {
        let submitted = Filter { states: vec![State::Submitted], ..Filter::default() };
        let mut cards = view.list::<Card>(&submitted, Some(SEARCHED), board.now)?.cards;
        cards.retain(|card| held.iter().all(|own| own.id != card.id));
        cards.extend(held.iter().filter(|card| card.state == State::Submitted).cloned());
        let mut stuck = Vec::new();
        // A card that has a concern of its own is counted already.
        for card in cards.into_iter().filter(|c| c.concern().is_none_or(|(_, at)| at > board.now)) {
            let (latest, _) = view.history(Some(&card.id), Some(1))?;
            let is_untouched = latest.iter().all(|record| record.event.id == card.stamp);
            let failed = if is_untouched { None } else { failed_landing(&view.course(&card.id)?) };
            let concern = match failed {
                Some(run) => Concern::GateFailed { gate: run.evidence.name().to_owned() },
                None if policy.review.required && card.review().is_none() => Concern::Unreviewed,
                None => continue,
            };
            stuck.push(Attention { card, concern, flag: None });
        }
        stuck.sort_by_key(|item| item.concern == Concern::Unreviewed);
        Ok(stuck)
    })
}
