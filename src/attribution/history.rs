//! Following a card's worktree through its reflog.

use super::baseline::entries_since;
use super::finder::WorkFinder;
use crate::error::{Result, none_if_unknown};
use crate::git::{self, ReflogAction, ReflogEntry, oid, sha};
use crate::model::{Card, CardId, Claim, Sha};
use crate::store::local::{ClaimBaseline, WorktreeHistory, worktree};

/// Notes that the entry's commit was made on the card's branch.
fn add(trail: &mut WorktreeHistory, entry: &ReflogEntry) {
    let commit = sha(entry.new);
    if !trail.made.contains(&commit) {
        trail.made.push(commit);
    }
}

impl WorkFinder<'_> {
    /// Saves what the reflog says so far, since it disappears with its worktree.
    pub fn remember(&self, card: &Card) -> Result<()> {
        let (Some(claim), Some(mut baseline)) = (&card.claim, self.local.baseline_of(card)) else {
            return Ok(());
        };
        let seen = self.trail(card, claim, Some(&baseline))?;
        if seen == baseline.seen {
            Ok(())
        } else {
            baseline.seen = seen;
            self.local.claim_baseline(&card.id).save(&baseline)
        }
    }

    /// `None` where git keeps no reflog.
    pub(super) fn trail(
        &self,
        card: &Card,
        claim: &Claim,
        baseline: Option<&ClaimBaseline>,
    ) -> Result<Option<WorktreeHistory>> {
        let Some(baseline) = baseline else {
            let start = WorktreeHistory {
                branch: claim.branch.clone(),
                followed: true,
                ..WorktreeHistory::default()
            };
            return self.resume(claim, start).map(Some);
        };
        let remembered = baseline.seen.as_ref().unwrap_or(&baseline.start);
        if worktree::name(&self.repo.git_dir_of(&baseline.head)) != claim.worktree {
            return self.resume(claim, remembered.clone()).map(Some);
        }
        let Some(log) = self.repo.reflog(&baseline.head)? else { return Ok(None) };
        if let Some(entries) = entries_since(baseline, &log) {
            return self.follow(card, baseline, &baseline.start, entries).map(Some);
        }
        // The reflog has expired, perhaps with some of the claim's own entries.
        let left = &log[log.partition_point(|entry| entry.at < claim.at)..];
        let mut trail = self.follow(card, baseline, &baseline.start, left)?;
        if remembered.made.iter().any(|commit| !trail.made.contains(commit)) {
            trail = self.follow(card, baseline, remembered, left)?;
        }
        Ok((!log.is_empty() || !trail.made.is_empty()).then_some(trail))
    }

    /// Another card with as good a claim to the trail's commits, once the worktree has gone on to
    /// commit on a second branch.
    pub(super) fn rival(
        &self,
        card: &Card,
        claim: &Claim,
        trail: &WorktreeHistory,
    ) -> Result<Option<CardId>> {
        if trail.strayed.is_none()
            || trail.made.is_empty()
            || claim.head.is_some()
            || self.repo.head()?.branch == trail.branch
        {
            return Ok(None);
        }
        for other in self.view.claimed_in(claim.worktree.as_deref())? {
            if let Some(theirs) =
                other.claim.as_ref().filter(|c| c.head.is_none() && other.id != card.id)
                && let Some(found) =
                    self.trail(&other, theirs, self.local.baseline_of(&other).as_ref())?
                && found.made == trail.made
            {
                return Ok(Some(other.id));
            }
        }
        Ok(None)
    }

    /// Adds what the branch's reflog says to the trail of a worktree that is not here.
    fn resume(&self, claim: &Claim, mut trail: WorktreeHistory) -> Result<WorktreeHistory> {
        // The trunk's own reflog mixes every worktree's commits.
        if let Some(branch) = trail.branch.as_ref().filter(|&branch| *branch != self.trunk.branch) {
            let log = self.repo.reflog(&format!("refs/heads/{branch}"))?.unwrap_or_default();
            let made = log
                .iter()
                .filter(|entry| entry.at >= claim.at && entry.action() == ReflogAction::Made);
            made.for_each(|entry| add(&mut trail, entry));
        }
        Ok(trail)
    }

    /// Replays the worktree's moves since the claim began.
    fn follow(
        &self,
        card: &Card,
        baseline: &ClaimBaseline,
        start: &WorktreeHistory,
        entries: &[ReflogEntry],
    ) -> Result<WorktreeHistory> {
        let mut trail = start.clone();
        let (mut current, mut previous) = (trail.branch.clone(), trail.tip.clone());
        // The card may follow to the current place, once a commit shows that it is more than a visit.
        let mut is_visiting = false;
        for (n, entry) in entries.iter().enumerate() {
            let here = current == trail.branch;
            match entry.action() {
                ReflogAction::Made if self.is_submitted_by_another(card, entry.new)? => {}
                ReflogAction::Made if self.rewords_trunk(entry, previous.as_ref(), &trail)? => {}
                ReflogAction::Made if here => add(&mut trail, entry),
                ReflogAction::Made if is_visiting => {
                    (trail.branch, trail.followed) = (current.clone(), true);
                    add(&mut trail, entry);
                }
                ReflogAction::Made => {
                    trail.strayed.clone_from(&current);
                    if current.as_ref() != Some(&self.trunk.branch) {
                        trail.made_elsewhere.push(sha(entry.new));
                    }
                }
                ReflogAction::Switched(to) => {
                    let is_other = to != self.trunk.branch && trail.branch.as_deref() != Some(to);
                    let is_new = is_other && !baseline.branches.iter().any(|branch| branch == to);
                    let names_detached_work = is_new
                        && here
                        && previous == Some(sha(entry.new))
                        && current.as_deref().is_none_or(|name| self.is_revision(name));
                    (current, is_visiting) = (Some(to.to_owned()), false);
                    if is_new && (trail.made.is_empty() || names_detached_work) {
                        let names = names(to, &entries[n..]);
                        let is_allowed = self.may_follow(card, &trail, &names)
                            || names_detached_work && card.submission().is_none();
                        if is_allowed && (names_detached_work || self.is_begun_here(&names)?) {
                            trail.followed |= !names_detached_work;
                            trail.branch.clone_from(&current);
                        } else {
                            is_visiting = is_allowed;
                        }
                    } else if is_other && trail.made.is_empty() {
                        // The one old branch to which it may follow is the earlier attempt's.
                        let earlier = card.attempt.as_ref().and_then(|a| a.branch.as_deref());
                        is_visiting = earlier == Some(to) && self.may_follow(card, &trail, &[to]);
                    }
                }
                ReflogAction::Renamed(from, to) => {
                    for name in [&mut current, &mut trail.branch] {
                        if name.as_deref() == Some(from) {
                            *name = Some(to.to_owned());
                        }
                    }
                }
                ReflogAction::Created(_) | ReflogAction::Other => {}
            }
            previous = Some(sha(entry.new)).filter(|_| !entry.new.is_null()).or(previous);
            if current == trail.branch {
                trail.tip.clone_from(&previous);
            }
        }
        Ok(trail)
    }

    /// Whether an entry only gave a new message to somebody else's commit on the trunk.
    fn rewords_trunk(
        &self,
        entry: &ReflogEntry,
        previous: Option<&Sha>,
        trail: &WorktreeHistory,
    ) -> Result<bool> {
        let amended = previous.filter(|_| entry.is_amend() && trail.made.is_empty());
        let (Some(old), Some(trunk)) = (amended.map(oid), self.trunk.tip) else { return Ok(false) };
        let tree = |commit| self.repo.commit(commit).ok().map(|commit| commit.tree);
        Ok(tree(old) == tree(entry.new)
            && none_if_unknown(self.repo.reaches(trunk, old))? == Some(true))
    }

    /// Once the board records work for the claim, the card goes only towards that work's branch.
    fn may_follow(&self, card: &Card, trail: &WorktreeHistory, names: &[&str]) -> bool {
        let Some(claim) = card.claim.as_ref().filter(|claim| claim.head.is_some()) else {
            return true;
        };
        names.iter().any(|&name| claim.branch.as_deref() == Some(name))
            || trail.branch != claim.branch && trail.made.is_empty() && self.is_revision(names[0])
    }

    /// Whether the branch still exists, and is not merely a copy of somebody else's.
    fn is_begun_here(&self, names: &[&str]) -> Result<bool> {
        let (first, last) = (names[0], names[names.len() - 1]);
        if self.repo.branch_tip(last)?.is_none() {
            return Ok(false);
        }
        let log = self.repo.reflog(&format!("refs/heads/{last}"))?.unwrap_or_default();
        let is_copy = |from: &str| from.ends_with(&format!("/{first}"));
        Ok(
            !matches!(log.first().map(ReflogEntry::action), Some(ReflogAction::Created(from)) if is_copy(from)),
        )
    }

    /// Whether checking out `name` detached HEAD. A deleted branch's name names nothing at all.
    pub(super) fn is_revision(&self, name: &str) -> bool {
        !git::is_valid_name(name)
            || self.repo.branch_tip(name).is_ok_and(|tip| tip.is_none())
                && self.repo.resolve(name).is_some()
    }
}

/// The names that a branch has in turn, as `entries` rename it.
fn names<'a>(first: &'a str, entries: &'a [ReflogEntry]) -> Vec<&'a str> {
    let mut names = vec![first];
    for entry in entries {
        if let ReflogAction::Renamed(from, to) = entry.action()
            && names.last() == Some(&from)
        {
            names.push(to);
        }
    }
    names
}
