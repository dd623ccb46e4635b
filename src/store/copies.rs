//! Telling a worktree from its copies.
//!
//! Machines that were made from one image have the same files, and may have the same paths, inodes
//! and machine id. So their worktrees begin with one name, and nothing on a machine shows that it
//! has copies. The log does: an event that has this worktree's name, and arrives from another
//! clone, was written by a copy.
//!
//! The worktree then takes a new name. Of the claims under the old one:
//!
//! - One that it made since the image is still its own.
//! - One that arrived is the copy's.
//! - One that was in the image goes to whichever of them first published an event about that card.
//!
//! This happens before the arrived events can be read, so no command takes a copy's claim for its own.

use std::collections::HashSet;

use super::index::{Record, View};
use super::local::Local;
use super::local::worktree::{self, Names};
use crate::error::Result;
use crate::git::Repo;
use crate::model::{Action, Card, CardId, Claim, Event, EventId, State, token};

/// What a join changed for the worktrees that have copies.
#[derive(Debug, Default)]
pub(super) struct Separation {
    /// The cards that a worktree of this clone held, and that are now a copy's.
    pub lost: Vec<CardId>,
    /// Events to append. Before it knew of a copy's claim, a worktree may have written on that card
    /// under their common name, and the fold takes that for the holder's last sign of life. Each of
    /// these puts the true one back.
    pub corrections: Vec<(CardId, Action)>,
}

/// Renames each of this clone's worktrees whose name is in an event that `arrived`.
pub(super) fn separate(
    repo: &Repo,
    local: &Local,
    view: &View<'_>,
    arrived: &[Record],
    entropy: &[u8],
) -> Result<Separation> {
    let mut separation = Separation::default();
    if arrived.iter().all(|record| record.event.worktree.is_none()) {
        return Ok(separation);
    }
    for git_dir in repo.git_dirs() {
        let Some(old) = worktree::names(&git_dir) else { continue };
        let arrived_events = arrived.iter().map(|record| &record.event);
        let by_copies: HashSet<_> =
            arrived_events.filter(|event| old.is_named_in(event)).map(|event| &event.id).collect();
        if by_copies.is_empty() {
            continue;
        }
        let mut new = Names::new(token(&[b"worktree", entropy, old.current.as_bytes()]));
        for card in view.claimed_by(&old)? {
            let Some(claim) = &card.claim else { continue };
            let events = holder_events(view, &card, claim)?;
            if is_still_ours(repo, view, &events, &by_copies)? {
                new.earlier.insert(card.id.clone(), old.on(Some(&card.id)).to_owned());
                continue;
            }
            if let Some(correction) = correction(&card, claim, &events, &by_copies) {
                separation.corrections.push((card.id.clone(), correction));
            }
            if !by_copies.contains(&claim.id) {
                // Commits made here must no longer count as the claim's.
                local.claim_baseline(&card.id).remove();
                separation.lost.push(card.id);
            }
        }
        if let Some(last) = local.last_card(&old.current).load() {
            local.last_card(&new.current).save(&last)?;
        }
        worktree::rename(repo, &git_dir, &new)?;
    }
    Ok(separation)
}

/// The card's events under the name of its claim's worktree, beginning with the claim.
fn holder_events(view: &View<'_>, card: &Card, claim: &Claim) -> Result<Vec<Event>> {
    let events = view.applied_events(&card.id)?.into_iter().map(|record| record.event);
    let since_claim = events.skip_while(|event| event.id != claim.id);
    Ok(since_claim.filter(|event| event.worktree == claim.worktree).collect())
}

/// Whether a claim with these [`holder_events`] stays with this worktree.
fn is_still_ours(
    repo: &Repo,
    view: &View<'_>,
    events: &[Event],
    by_copies: &HashSet<&EventId>,
) -> Result<bool> {
    let Some(first_by_copy) = events.iter().position(|event| by_copies.contains(&event.id)) else {
        return Ok(true);
    };
    let Some(before) = events[..first_by_copy].last() else { return Ok(false) };
    let theirs = view.commit_of(&events[first_by_copy].id)?;
    let Some((theirs, before)) = theirs.zip(view.commit_of(&before.id)?) else { return Ok(false) };
    // If the copy had the event before its own, that one was in the image, and the copy was the
    // first to go on. Otherwise this worktree wrote it since, and it was published first.
    Ok(!repo.reaches(theirs, before)?)
}

/// The renewal that restores a copy's last sign of life, if an event of ours has taken its place.
fn correction(
    card: &Card,
    claim: &Claim,
    events: &[Event],
    by_copies: &HashSet<&EventId>,
) -> Option<Action> {
    let life = events.iter().find(|event| event.id == claim.life)?;
    let last_by_copy = events.iter().rfind(|event| by_copies.contains(&event.id))?;
    let is_wrong = card.state == State::Started && !by_copies.contains(&life.id);
    is_wrong.then(|| Action::Renew { claim: claim.id.clone(), seen: Some(last_by_copy.at) })
}
