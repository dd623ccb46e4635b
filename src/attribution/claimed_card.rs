//! What every question about one card's commits starts from.

use std::cell::OnceCell;

use crate::error::Result;
use crate::git::{Oid, Range, ReflogEntry, Repo, oid};
use crate::model::{Card, Claim, Sha, Time};
use crate::project::{Project, Trunk};
use crate::store::View;
use crate::store::local::ClaimBaseline;

/// A claimed card in this clone.
pub(super) struct ClaimedCard<'a> {
    pub project: &'a Project,
    pub repo: &'a Repo,
    pub view: &'a View<'a>,
    pub card: &'a Card,
    pub claim: &'a Claim,
    /// The branch that the card's work is for: the trunk, unless the card has a target.
    pub target: Trunk,
    /// None if the claim began in another clone.
    pub baseline: Option<ClaimBaseline>,
    other_cards: OnceCell<Vec<Card>>,
}

impl<'a> ClaimedCard<'a> {
    /// None for a card with no claim.
    pub fn of(project: &'a Project, view: &'a View<'a>, card: &'a Card) -> Result<Option<Self>> {
        let Some(claim) = &card.claim else { return Ok(None) };
        let target = project.target(card.target.as_deref())?;
        let baseline = project.local.baseline_of(card);
        let other_cards = OnceCell::new();
        Ok(Some(Self {
            project,
            repo: &project.repo,
            view,
            card,
            claim,
            target,
            baseline,
            other_cards,
        }))
    }

    /// The other cards that are claimed in the same worktree.
    pub fn other_cards(&self) -> Result<&[Card]> {
        if let Some(cards) = self.other_cards.get() {
            return Ok(cards);
        }
        let mut cards = self.project.claimed_with(self.view, self.card)?;
        cards.retain(|other| other.id != self.card.id);
        Ok(self.other_cards.get_or_init(|| cards))
    }

    pub fn is_target(&self, branch: Option<&str>) -> bool {
        branch == Some(&self.target.branch)
    }

    /// What these reach was somebody else's when the claim began.
    pub fn others_at_start(&self) -> Vec<Oid> {
        let others = self.baseline.iter().flat_map(|baseline| &baseline.others);
        others.filter_map(|other| self.if_in_clone(Some(other))).collect()
    }

    /// When the work that is not yet delivered began.
    pub fn began(&self) -> Time {
        self.baseline.as_ref().and_then(|baseline| baseline.since).unwrap_or(self.claim.at)
    }

    /// What was checked out then.
    pub fn base(&self) -> Option<Oid> {
        let recorded = self.baseline.as_ref().and_then(|baseline| baseline.start.tip.as_ref());
        self.if_in_clone(recorded.or(self.claim.base.as_ref()))
    }

    pub fn if_in_clone(&self, sha: Option<&Sha>) -> Option<Oid> {
        sha.map(oid).filter(|&id| self.repo.commit(id).is_ok())
    }

    /// The target's tip, and that of its local branch.
    pub fn target_tips(&self) -> Result<Vec<Oid>> {
        Ok(self.target.tip.into_iter().chain(self.repo.branch_tip(&self.target.branch)?).collect())
    }

    /// The trunk's tips when the claim began. No commit that they reach is the card's.
    pub fn trunk_at_start(&self) -> Result<Vec<Oid>> {
        let local_trunk = self.baseline.as_ref().and_then(|baseline| baseline.local_trunk.as_ref());
        let target = self.baseline.as_ref().and_then(|baseline| baseline.target.as_ref());
        let recorded = [self.claim.trunk.as_ref(), local_trunk, target];
        let mut tips: Vec<_> =
            recorded.into_iter().filter_map(|sha| self.if_in_clone(sha)).collect();
        if tips.is_empty()
            && let Some(base) = self.base()
            && let Some(target) = self.target.tip
        {
            tips.extend(self.repo.merge_base(base, target)?);
        }
        Ok(tips)
    }

    /// The entries of `log`, which is the worktree's, since the baseline. None if `git gc` has removed
    /// the one before them.
    pub fn entries_since<'l>(&self, log: &'l [ReflogEntry]) -> Option<&'l [ReflogEntry]> {
        let baseline = self.baseline.as_ref()?;
        let Some(last) = &baseline.last else { return Some(log) };
        // Expiry removes entries, so the one that was last can only have moved towards the start.
        let older = &log[..baseline.entries.min(log.len())];
        let at = older.iter().rposition(|entry| reflog_marker(entry) == *last)?;
        Some(&log[at + 1..])
    }
}

/// An entry as a baseline stores it, to find it again later.
pub(super) fn reflog_marker(entry: &ReflogEntry) -> String {
    format!("{} {} {}", entry.new, entry.at.0, entry.message)
}

/// The part of `pool` that `tips` do not reach.
pub(super) fn lacking(repo: &Repo, pool: &Range, tips: &[Oid]) -> Result<Range> {
    let all: Vec<_> = pool.commits.iter().map(|commit| commit.id).collect();
    repo.range(&all, &[tips, &pool.boundary()].concat())
}

/// The commits that `tips` reach and `hidden` do not, oldest first, without merges.
pub(super) fn non_merges(repo: &Repo, tips: &[Oid], hidden: &[Oid]) -> Result<Vec<Oid>> {
    let range = repo.range(tips, hidden)?;
    Ok(range.commits.iter().filter(|commit| !commit.is_merge()).map(|commit| commit.id).collect())
}
