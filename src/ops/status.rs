//! What needs attention, and the cards that this worktree has claimed.

use std::collections::BTreeMap;

use serde::Serialize;

use super::board::is_somebodys_loss;
use super::next::{self, Attention};
use super::run::Recorded;
use super::verdict::red_run;
use super::{Board, doctor};
use crate::error::{Error, Result};
use crate::git::sha;
use crate::model::message::FORMAT;
use crate::model::rules::next::{is_unreviewed, recorded_concern};
use crate::model::{Action, Card, CurrentCard, Seconds, State, summary};
use crate::observe::branches;
use crate::observe::cycles::{self, Cycle};
use crate::store::{CardList, EventStatus, Record};
use crate::sync::unpublished;

const SHOWN: usize = 10;
/// How long an event that lost a race is pointed out.
const RECENT: Seconds = Seconds::hours(48);

#[derive(Debug, Serialize)]
pub struct Status {
    /// The cards that this worktree has claimed.
    #[serde(serialize_with = "summary::all")]
    pub cards: Vec<CurrentCard>,
    pub total: usize,
    pub attention: Vec<Attention>,
    pub attention_total: usize,
    /// This worktree's recent events that lost a race.
    pub lost: Vec<Record>,
    /// Cards that wait for each other, after edits in two clones.
    pub cycles: Vec<Cycle>,
    /// The trunk's name, if this clone has no such branch.
    pub missing_trunk: Option<String>,
    /// The run that shows a gate failing on the trunk. Only work that mends that can land.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub red_trunk: Option<Recorded>,
    /// The same, for the other branches that cards are aimed at.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub red_targets: Vec<RedTarget>,
    /// The branches on whose tips `setup` last failed in this clone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_setup: Vec<String>,
    /// Why the policy cannot be read. Nothing is confirmed until it can.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_error: Option<Error>,
    /// The oldest format that may write to the board, if this version's is older.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_format: Option<u32>,
    /// Why landings may be going unseen.
    pub stalled: Option<String>,
    pub counts: BTreeMap<State, usize>,
    /// Events that a shared board's remote lacks.
    pub unpublished: usize,
    /// Events that this version skipped.
    pub malformed: usize,
    pub unknown: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct RedTarget {
    pub branch: String,
    pub run: Recorded,
}

pub fn status(board: &mut Board) -> Result<Status> {
    let mut claimed = board.claimed_here()?;
    let total = claimed.len();
    claimed.sort_by_key(|card| card.state);
    claimed.truncate(SHOWN);
    let CardList { cards: attention, total: attention_total } =
        needing_attention(board, &claimed, SHOWN)?;
    let project = &board.project;
    let trunk = project.trunk()?;
    let missing_trunk = match &trunk {
        Some(trunk) if trunk.tip.is_none() && project.repo.head()?.commit.is_some() => {
            Some(trunk.name())
        }
        _ => None,
    };
    let targets =
        if trunk.is_some() { board.store.read(|view| view.targets())? } else { Vec::new() };
    let mut branches = Vec::from_iter(trunk.clone());
    let mut red_targets = Vec::new();
    for target in targets.iter().filter_map(|name| project.target(Some(name)).ok()) {
        if branches.iter().all(|known| known.branch != target.branch) {
            let run = target.tip.and_then(|tip| red_run(board, tip).ok().flatten());
            red_targets.extend(run.map(|run| RedTarget { branch: target.name(), run }));
            branches.push(target);
        }
    }
    branches.retain(|it| it.tip.is_some_and(|tip| project.local.failed_setup(&sha(tip)).exists()));
    let failed_setup: Vec<_> = branches.iter().map(|branch| branch.name()).collect();
    // An unreadable policy is reported by itself.
    let red_trunk = trunk.and_then(|trunk| red_run(board, trunk.tip?).ok().flatten());
    let status = board.store.read(|view| {
        let counts: BTreeMap<_, _> = view.counts(project.now)?.into_iter().collect();
        Ok(Status {
            cards: claimed.iter().map(|card| card.clone().at(project.now)).collect(),
            total,
            attention: Vec::new(),
            attention_total,
            lost: losses(board, view.displaced()?),
            cycles: cycles::remaining(&project.local, view)?,
            missing_trunk: missing_trunk.clone(),
            red_trunk: red_trunk.clone(),
            red_targets: red_targets.clone(),
            failed_setup: failed_setup.clone(),
            policy_error: project.policy().err(),
            needs_format: Some(view.trailers()?.oldest_writer).filter(|&oldest| oldest > FORMAT),
            stalled: if counts[&State::Submitted] > 0 { doctor::stalled(project)? } else { None },
            counts,
            unpublished: match board.online_link()? {
                Some(link) => unpublished(&project.repo, &board.store, &link)?,
                None => 0,
            },
            malformed: view.skipped(EventStatus::Malformed)?,
            unknown: view.skipped(EventStatus::Unknown)?,
        })
    })?;
    Ok(Status { attention, ..status })
}

/// The first `limit` cards that need attention, most pressing first, and how many do.
///
/// The index knows the concerns that cards' events give them. To those come the cards that this
/// clone has flagged, and the `claimed` ones whose branches have moved or been merged locally.
pub(super) fn needing_attention(
    board: &mut Board,
    claimed: &[Card],
    limit: usize,
) -> Result<CardList<Attention>> {
    let unpushed = next::unpushed(board, claimed)?;
    let project = &board.project;
    let now = project.now;
    board.store.read(|view| {
        let concerning = view.needing_attention(limit, now)?;
        let mut unreviewed = CardList { cards: Vec::new(), total: 0 };
        let review_required = project.policy().is_ok_and(|policy| policy.review.required);
        if review_required {
            unreviewed = view.unreviewed(limit, now)?;
        }
        let is_counted = |card: &Card| {
            recorded_concern(card).is_some_and(|(_, from)| from <= now)
                || review_required && is_unreviewed(card)
        };
        let is_unpushed = |card: &Card| unpushed.iter().any(|(id, _)| *id == card.id);

        let mut candidates = Vec::new();
        for flag in board.store.flags().0.values().filter(|flag| flag.needs_attention()) {
            candidates.extend(view.card(&flag.card)?.filter(|card| flag.holds_for(card)));
        }
        candidates.extend(claimed.iter().filter(|card| is_unpushed(card)).cloned());
        candidates.extend(concerning.cards.into_iter().map(CurrentCard::into_stored));
        candidates.extend_from_slice(claimed);
        candidates.extend(unreviewed.cards.into_iter().map(CurrentCard::into_stored));

        let mut page = CardList { cards: Vec::new(), total: concerning.total + unreviewed.total };
        let mut seen = std::collections::HashSet::new();
        for mut card in candidates.into_iter().filter(|card| seen.insert(card.id.clone())) {
            let was_counted = is_counted(&card);
            if project.has_claimed(&card) {
                branches::mark_if_outdated(project, view, &mut card)?;
            }
            let is_unpushed = is_unpushed(&card);
            if page.cards.len() < limit {
                let attention = next::attention(board, card, is_unpushed)?;
                page.total += usize::from(attention.is_some() && !was_counted);
                page.cards.extend(attention);
            } else if !was_counted && next::next(board, &card, is_unpushed, None).concern.is_some()
            {
                page.total += 1;
            }
        }
        Ok(page)
    })
}

/// Of some displaced events, this worktree's recent ones that a person should hear of.
fn losses(board: &Board, mut displaced: Vec<Record>) -> Vec<Record> {
    let worktree = board.project.worktree();
    displaced.retain(|record| {
        let event = &record.event;
        let is_ours = worktree.is_some_and(|names| names.is_named_in(event));
        // A displaced submission shows on its card, as stranded work.
        let is_shown_elsewhere = matches!(event.action, Action::Submit(_));
        is_ours
            && board.now().since(event.at) < RECENT
            && is_somebodys_loss(record)
            && !is_shown_elsewhere
    });
    displaced.truncate(SHOWN);
    displaced
}
