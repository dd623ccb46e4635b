//! Whether the repository, the log and the cards are in order.

use super::{Grade, HealthCheck};
use crate::error::{Error, Result};
use crate::model::rules::lease::is_ahead;
use crate::model::rules::next::{Concern, recorded_concern};
use crate::model::text::{count, duration, some_of};
use crate::model::{Card, CardId, State, Time};
use crate::ops::{Board, next};
use crate::project::{bare_flag_flipped, misplaced_policy, nested_policies};
use crate::stats;
use crate::store::EventStatus;

pub(super) fn config(board: &Board) -> Result<HealthCheck> {
    if let Some(error) = bare_flag_flipped(&board.project.repo) {
        return Err(error);
    }
    let policy = board.project.policy()?;
    for gate in policy.workflows.values().flat_map(|flow| &flow.steps).flat_map(|step| &step.gates)
    {
        policy.gate(gate)?;
    }
    if let Some(Error { message, hint, .. }) =
        misplaced_policy(&board.project)?.or(nested_policies(&board.project)?)
    {
        return Ok(HealthCheck { name: "config", status: Grade::Warn, message, hint });
    }
    Ok(HealthCheck::new("config", "core.bare and the policy are in order"))
}

/// The log is append-only, so none of this can be mended, and none of it stops anything.
pub(super) fn events(board: &mut Board) -> Result<HealthCheck> {
    let (all, malformed, unknown) = board.store.read(|view| {
        Ok((
            view.events_logged()?,
            view.skipped(EventStatus::Malformed)?,
            view.skipped(EventStatus::Unknown)?,
        ))
    })?;
    let undated = stats::undated(&mut board.store)?;
    let faults: Vec<_> = [
        (undated.len(), format!("with an unreadable timestamp ({})", some_of(&undated))),
        (malformed, "malformed".into()),
        (unknown, "from a later version".into()),
    ]
    .into_iter()
    .filter(|(n, _)| *n > 0)
    .map(|(n, what)| format!(", {n} {what}"))
    .collect();
    let message = format!("{}{}", count(all, "event"), faults.concat());
    let hint =
        format!("`git log {}` has their text; no figure counts them", board.store.ref_name());
    let check = HealthCheck::new("events", message);
    Ok(if faults.is_empty() { check } else { check.warning(hint) })
}

fn cards(name: &'static str, what: &str, cards: &[CardId], hint: &str) -> HealthCheck {
    if cards.is_empty() {
        return HealthCheck::new(name, format!("none is {what}"));
    }
    HealthCheck::new(name, format!("{} {what}: {}", cards.len(), some_of(cards))).warning(hint)
}

pub(super) fn submissions(board: &mut Board) -> Result<HealthCheck> {
    use Concern::{Displaced, PullClosed, PullStale, Waiting};
    let is_stranded = |card: &Card| {
        matches!(
            recorded_concern(card),
            Some((Displaced | PullClosed { .. } | PullStale { .. } | Waiting { .. }, _))
        )
    };
    let needing_attention =
        board.store.read(|view| view.needing_attention(u32::MAX as usize, board.now()))?.cards;
    let mut stranded: Vec<_> = needing_attention
        .iter()
        .filter(|card| is_stranded(card))
        .map(|card| card.id.clone())
        .collect();
    let submitted = board.store.read(|view| view.in_states(&[State::Submitted]))?;
    for (id, _) in next::unpushed(board, &submitted)? {
        if !stranded.contains(&id) {
            stranded.push(id);
        }
    }
    Ok(cards("submissions", "stranded", &stranded, "`git board show ID` says why"))
}

pub(super) fn claims(board: &Board) -> Result<HealthCheck> {
    let started = board.store.read(|view| view.in_states(&[State::Started]))?;
    let now = board.now();
    let lapsed = started.iter().filter(|card| card.has_lapsed(now));
    let lapsed: Vec<_> = lapsed.map(|card| card.id.clone()).collect();
    let check = cards("claims", "expired", &lapsed, "`git board start ID` takes one over");
    let ahead: Vec<_> = started.iter().filter_map(|card| describe_if_ahead(card, now)).collect();
    if ahead.is_empty() {
        return Ok(check);
    }
    let message =
        format!("{}; {} dated in the future: {}", check.message, ahead.len(), some_of(&ahead));
    Ok(HealthCheck::new("claims", message).warning(
        "set the holder's clock, or this one; until then a lease counts from when each clone saw it, \
         and `git board release ID --force` ends one now",
    ))
}

/// "ID (ben, 3h ahead)", for a claim whose last sign of life was dated in this clone's future.
fn describe_if_ahead(card: &Card, now: Time) -> Option<String> {
    let claim = card.claim.as_ref()?;
    let seen = claim.sighting.as_ref().map_or(now, |sighting| sighting.at);
    let how = if is_ahead(claim.alive, seen) {
        format!("{} ahead", duration(claim.alive.since(seen)))
    } else if claim.sighting.is_some() {
        "by a commit".to_owned()
    } else {
        return None;
    };
    Some(format!("{} ({}, {how})", card.id, claim.actor))
}
