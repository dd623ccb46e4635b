//! Sorting the commits of a card's branch into its own and somebody else's.

use super::claimed_card::{ClaimedCard, lacking};
use super::incoming::IncomingCommits;
use super::location::WorkLocation;
use super::neighbours::made_for;
use super::other_cards::{
    earlier_attempts_commits, is_submitted_by_another, other_submitters, submitted_commits,
};
use super::seen::{KnownCommits, SeenCommits};
use crate::error::Result;
use crate::git::{Oid, OidSet, Range, ReflogAction, ReflogEntry, oid, sha};
use crate::model::{CardId, Delivery, EventId, Sha, State};

/// Whose a commit on the card's branch is.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Whose {
    Own,
    /// Nobody else's, but it was made before the claim, or taken from elsewhere, or amends another's.
    OwnInDoubt,
    /// Another of this card's deliveries has it.
    Delivered,
    /// Another card has submitted it.
    Submitted,
    /// It was made for this other card, which has not submitted it.
    OtherCard(CardId),
    /// The trunk's, or another branch's.
    Elsewhere,
}

impl Whose {
    pub fn is_own(&self) -> bool {
        matches!(self, Self::Own | Self::OwnInDoubt)
    }
}

pub(super) fn own_commits(sorted: &[(Oid, Whose)]) -> Vec<Oid> {
    sorted.iter().filter(|(_, whose)| whose.is_own()).map(|&(commit, _)| commit).collect()
}

/// Each commit that `tip` adds to what others had at the start, oldest first, without merges.
///
/// `replacing` is the delivery whose commits count again, if this work is to take its place.
pub(super) fn sort(
    claimed: &ClaimedCard<'_>,
    location: &WorkLocation,
    tip: Oid,
    replacing: Option<&Delivery>,
) -> Result<Vec<(Oid, Whose)>> {
    let ClaimedCard { repo, view, card, claim, .. } = *claimed;
    let branch = repo.range(&[tip], &claimed.trunk_at_start()?)?;
    if branch.commits.is_empty() {
        return Ok(Vec::new());
    }
    let seen = &SeenCommits::new(claimed, &location.entries, Some(tip))?;
    let known = |commits: Vec<Oid>| KnownCommits::new(repo, seen, commits, &branch);

    let submission = replacing.and_then(|delivery| delivery.submission.as_ref());
    let submitted = recorded_commits(claimed, submission.map(|submission| &submission.id))?;
    let mut delivered: Vec<_> = submitted_commits(view, card)?.iter().map(oid).collect();
    delivered.retain(|commit| !submitted.contains(commit));
    let submitted = known(submitted)?;
    let mut made = recorded_commits(claimed, claim.progress.as_ref())?;
    made.extend(made_in_worktree(claimed, location)?);
    made.extend(earlier_attempts_commits(repo, view, card, &claimed.target_tips()?)?);
    made.retain(|&commit| seen.rewrite(commit).is_none());
    let reworded = location.history.iter().flat_map(|history| &history.reworded);

    let sorter = Sorter {
        claimed,
        seen,
        is_on_target: claimed.is_target(location.branch.as_deref()),
        unclaimed: unclaimed(claimed, &seen.pool)?,
        incoming: IncomingCommits::new(claimed, &seen.pool, location.branch.as_deref()),
        made: known(made)?,
        delivered: known(delivered)?,
        submitted_by_others: known(submitted_in_worktree(claimed)?)?,
        reworded: known(reworded.map(oid).collect())?,
    };
    let mut sorted = Vec::new();
    for commit in branch.commits.iter().filter(|commit| !commit.is_merge()) {
        if submitted.has(repo, commit.id)? {
            sorted.push((commit.id, Whose::Own));
        } else if sorter.unclaimed.contains(&commit.id) {
            sorted.push((commit.id, sorter.whose(commit.id)?));
        }
    }

    if own_commits(&sorted).is_empty() {
        return Ok(sorted);
    }
    for neighbour in claimed.neighbours_in(&[State::Started])? {
        let other = neighbour.claimed.card;
        let theirs = made_for(&neighbour, claimed, location, seen, &branch, &own_commits(&sorted))?;
        for (commit, whose) in sorted.iter_mut().filter(|(commit, _)| theirs.contains(commit)) {
            if !submitted.has(repo, *commit)? {
                *whose = Whose::OtherCard(other.id.clone());
            }
        }
    }
    Ok(sorted)
}

/// What is known of the commits that a card's branch may have.
struct Sorter<'a> {
    claimed: &'a ClaimedCard<'a>,
    seen: &'a SeenCommits<'a>,
    is_on_target: bool,
    /// Those that the baseline does not give to others.
    unclaimed: OidSet,
    incoming: IncomingCommits<'a>,
    /// Those that were made for the card, and are no copies.
    made: KnownCommits<'a>,
    delivered: KnownCommits<'a>,
    submitted_by_others: KnownCommits<'a>,
    reworded: KnownCommits<'a>,
}

impl Sorter<'_> {
    /// A rewritten copy is whoever's the commit before it is, unless work was added to it.
    fn whose(&self, commit: Oid) -> Result<Whose> {
        let ClaimedCard { view, card, .. } = *self.claimed;
        let mut version = commit;
        let mut was_edited = false;
        let whose = loop {
            if self.delivered.commits.contains(&version) {
                break Whose::Delivered;
            }
            if is_submitted_by_another(view, card, version)? {
                break Whose::Submitted;
            }
            let Some(rewrite) = self.seen.rewrite(version) else {
                break self.whose_original(version)?;
            };
            was_edited |= rewrite.is_edit;
            version = rewrite.from;
        };
        if whose.is_own() || !was_edited {
            return Ok(whose);
        }
        // The added work must land with some card.
        let holder = if whose == Whose::Delivered { None } else { self.holder(version, commit)? };
        Ok(holder.map_or(Whose::OwnInDoubt, Whose::OtherCard))
    }

    /// The other card that had `version`, if its branch now has the edited `copy` of it.
    fn holder(&self, version: Oid, copy: Oid) -> Result<Option<CardId>> {
        let ClaimedCard { repo, view, card, .. } = *self.claimed;
        for other in other_submitters(view, card, &sha(version))? {
            if other.state == State::Submitted
                && let Some(branch) = other.submission().and_then(|found| found.branch.as_ref())
                && let Some(tip) = repo.branch_tip(branch)?
                && repo.reaches(tip, copy)?
            {
                return Ok(Some(other.id));
            }
        }
        for neighbour in self.claimed.neighbours()? {
            let mut made = neighbour.location.commits_made();
            made.extend(neighbour.claimed.base());
            let had_it =
                made.iter().any(|&made| self.seen.original(made) == self.seen.original(version));
            if had_it && !self.unclaimed.contains(&version) && neighbour.has(copy)? {
                return Ok(Some(neighbour.claimed.card.id.clone()));
            }
        }
        Ok(None)
    }

    /// For a commit that is no copy of another that the worktree has had.
    fn whose_original(&self, commit: Oid) -> Result<Whose> {
        let repo = self.claimed.repo;
        if !self.unclaimed.contains(&commit) {
            return Ok(Whose::Elsewhere);
        }
        if self.made.has(repo, commit)? {
            return Ok(Whose::Own);
        }
        if self.delivered.has(repo, commit)? {
            return Ok(Whose::Delivered);
        }
        if self.submitted_by_others.has(repo, commit)? {
            return Ok(Whose::Submitted);
        }
        if self.reworded.has(repo, commit)? {
            return Ok(Whose::Elsewhere);
        }
        let has_baseline = self.claimed.baseline.is_some();
        if self.seen.was_there_at_start(commit) && has_baseline && !self.is_on_target {
            return Ok(Whose::OwnInDoubt);
        }
        let entry = self.seen.brought_by(commit);
        if self.incoming.is_anothers(commit, entry)? {
            return Ok(Whose::Elsewhere);
        }
        Ok(match entry.map(ReflogEntry::action) {
            None | Some(ReflogAction::Made | ReflogAction::Unknown) => Whose::Own,
            Some(_) => Whose::OwnInDoubt,
        })
    }
}

/// The commits of `pool` that the baseline does not give to others.
fn unclaimed(claimed: &ClaimedCard<'_>, pool: &Range) -> Result<OidSet> {
    let nobodys = lacking(claimed.repo, pool, &claimed.others_at_start())?;
    let own = claimed.baseline.iter().flat_map(|baseline| &baseline.own).map(oid);
    Ok(nobodys.commits.iter().map(|commit| commit.id).chain(own).collect())
}

pub(super) fn recorded_commits(
    claimed: &ClaimedCard<'_>,
    event: Option<&EventId>,
) -> Result<Vec<Oid>> {
    let work = event.map(|event| claimed.view.work(event)).transpose()?.flatten();
    Ok(work.iter().flat_map(|work| &work.commits).map(|commit| oid(&commit.sha)).collect())
}

/// The commits that this worktree's other cards have submitted, to know their copies by.
fn submitted_in_worktree(claimed: &ClaimedCard<'_>) -> Result<Vec<Oid>> {
    let mut commits = Vec::new();
    for other in claimed.other_cards()?.iter().filter(|other| other.state != State::Reverted) {
        commits.extend(submitted_commits(claimed.view, other)?.iter().map(oid));
    }
    Ok(commits)
}

/// The commits made on the card's branch, and the unlanded ones made on other branches.
fn made_in_worktree(claimed: &ClaimedCard<'_>, location: &WorkLocation) -> Result<Vec<Oid>> {
    let Some(history) = &location.history else { return Ok(Vec::new()) };
    let mut made: Vec<_> = history.made.iter().map(oid).collect();
    let in_clone = |sha: &Sha| claimed.if_in_clone(Some(sha));
    let elsewhere: Vec<_> = history.made_elsewhere.iter().filter_map(in_clone).collect();
    let unlanded = claimed.repo.range(&elsewhere, &claimed.target_tips()?)?;
    made.extend(elsewhere.into_iter().filter(|&commit| unlanded.contains(commit)));
    Ok(made)
}
