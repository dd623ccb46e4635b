//! The local record of how a claim began.

use serde::{Deserialize, Serialize};

use super::trail::Trail;
use crate::audit::Trunk;
use crate::error::Result;
use crate::git::{ReflogEntry, Repo, sha};
use crate::model::{Card, CardId, Claim, EventId, Sha};
use crate::store::Store;

/// What this clone knew when a claim began, kept in a local file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outset {
    claim: EventId,
    /// The ref for the worktree's HEAD, the length of its reflog, and the last entry.
    pub(super) head: String,
    entries: usize,
    last: Option<String>,
    /// The branches that existed. A card never follows its worktree onto one of them.
    pub(super) branches: Vec<String>,
    /// The local trunk, whose unpushed commits are not the card's.
    pub(super) local_trunk: Option<Sha>,
    pub(super) start: Trail,
    /// The trail as a hook last saw it, for when the worktree and its reflog are gone.
    pub(super) seen: Option<Trail>,
}

fn file(card: &CardId) -> String {
    format!("claims/{card}")
}

fn label(entry: &ReflogEntry) -> String {
    format!("{} {} {}", entry.new, entry.at.0, entry.message)
}

impl Outset {
    /// Records the beginning of a claim that this worktree holds.
    pub fn record(
        repo: &Repo,
        store: &Store,
        card: &CardId,
        claim: &Claim,
        trunk: Option<&Trunk>,
    ) -> Result<()> {
        let (entries, last) = repo.reflog_end("HEAD")?;
        let outset = Self {
            claim: claim.id.clone(),
            head: repo.head_name(),
            entries,
            last: last.as_ref().map(label),
            branches: repo.branches()?,
            local_trunk: trunk
                .map(|trunk| repo.branch_tip(&trunk.branch))
                .transpose()?
                .flatten()
                .map(sha),
            start: Trail {
                branch: claim.branch.clone(),
                tip: claim.base.clone(),
                ..Trail::default()
            },
            seen: None,
        };
        outset.save(store, card)
    }

    /// The record of a card's current claim, if it began in this clone.
    pub fn load(store: &Store, card: &Card) -> Option<Self> {
        store
            .load::<Self>(&file(&card.id))
            .filter(|outset| card.claim.as_ref().is_some_and(|c| c.id == outset.claim))
    }

    /// Whether any claim of a card began in this clone.
    pub fn exists(store: &Store, card: &CardId) -> bool {
        store.dir().join(file(card)).exists()
    }

    pub fn forget(store: &Store, card: &CardId) {
        let _ = std::fs::remove_file(store.dir().join(file(card)));
    }

    /// The entries since the claim began, unless `git gc` has removed the one before them.
    pub(super) fn since<'a>(&self, log: &'a [ReflogEntry]) -> Option<&'a [ReflogEntry]> {
        let Some(last) = &self.last else { return Some(log) };
        let at = log[..self.entries.min(log.len())].iter().rposition(|entry| label(entry) == *last);
        Some(&log[at? + 1..])
    }

    pub(super) fn save(&self, store: &Store, card: &CardId) -> Result<()> {
        store.save(&file(card), self)
    }
}
