//! Noting when this clone first saw each sign of life that is dated in its future.
//!
//! `model::rules::lease` says why. The sightings are kept in a local file, and copied onto the
//! index's cards, so that every query and every rule finds the same end of a lease.

use crate::env;
use crate::error::Result;
use crate::model::rules::lease;
use crate::model::{Card, Claim, State, Time};
use crate::project::Project;
use crate::store::Store;

/// How many of the board's last events are asked whether this clone's clock may be behind.
const RECENT_EVENTS: usize = 20;

/// Brings the sightings level with the board and the clock. Where clocks agree, this is one query.
pub fn update_sightings(project: &Project, store: &mut Store) -> Result<()> {
    // Not the command's start: it may since have waited while others wrote.
    let now = env::now();
    let saved = project.local.sightings().load().unwrap_or_default();
    let changes = store.read(|view| {
        let mut cards = view.alive_after(lease::horizon(now))?;
        cards.retain(|card| !saved.contains_key(&card.id));
        for id in saved.keys() {
            cards.extend(view.card(id)?);
        }
        let mut changes = Vec::new();
        if cards.is_empty() {
            return Ok(changes);
        }
        let (recent, _) = view.history(None, Some(RECENT_EVENTS))?;
        let trunk_date = trunk_date(project);
        for card in &cards {
            let Some(claim) = running_claim(card) else {
                changes.push((card.id.clone(), None));
                continue;
            };
            let earlier = saved.get(&card.id);
            let by_others = recent.iter().filter(|record| record.event.actor != claim.actor);
            let elsewhere = by_others.map(|record| record.event.at).fold(trunk_date, Time::max);
            let sighting = lease::sighting(claim, earlier, elsewhere, now);
            if sighting.as_ref() != earlier || sighting != claim.sighting {
                changes.push((card.id.clone(), sighting));
            }
        }
        Ok(changes)
    })?;
    if changes.is_empty() { Ok(()) } else { store.set_sightings(&changes) }
}

fn running_claim(card: &Card) -> Option<&Claim> {
    card.claim.as_ref().filter(|_| card.state == State::Started)
}

/// The date of the trunk's tip, or 1970 if there is none to read.
fn trunk_date(project: &Project) -> Time {
    let tip = project.trunk_tip().ok().flatten();
    let commit = tip.and_then(|tip| project.repo.commit(tip).ok());
    commit.map(|commit| commit.time).unwrap_or_default()
}
