//! The choices behind a card's work that its worker should hear of.

use super::claimed_card::{ClaimedCard, non_merges};
use super::location::WorkLocation;
use super::other_cards::{is_submitted_by_another, submitted_commits};
use super::seen::SeenCommits;
use super::sorting::{Whose, own_commits};
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, OidSet, oid, sha};
use crate::model::{CardId, Sha, Work};

#[derive(Default)]
pub struct Choices {
    /// Commits that count although they were not seen to be made for the card.
    pub in_doubt: Vec<Sha>,
    /// Commits that do not count, since they were made for this other card.
    pub left_to: Vec<(CardId, Sha)>,
    /// The branch's other unlanded commits that do not count, and that no card has submitted.
    pub left_out: Vec<Sha>,
    /// Commits of the card's that a tool such as jj has moved away from. They may have been abandoned.
    pub dropped: Vec<Sha>,
    /// Other cards' unlanded commits that have commits of this card both beneath and above them.
    pub between: Vec<Sha>,
    /// The work has gone on from the card's branch to what is checked out.
    pub has_moved: bool,
}

impl Choices {
    pub(super) fn of(
        claimed: &ClaimedCard<'_>,
        location: &WorkLocation,
        work: &Work,
        sorted: &[(Oid, Whose)],
    ) -> Result<Self> {
        let tip = location.tip.unwrap_or(oid(&work.head));
        let mut choices = Self {
            left_out: left_out(claimed, tip, sorted)?,
            dropped: dropped(claimed, location, tip)?,
            between: between(claimed, work, sorted)?,
            ..Self::default()
        };
        for (commit, whose) in sorted {
            match whose {
                Whose::OwnInDoubt => choices.in_doubt.push(sha(*commit)),
                Whose::OtherCard(other) => choices.left_to.push((other.clone(), sha(*commit))),
                _ => {}
            }
        }
        Ok(choices)
    }
}

fn left_out(claimed: &ClaimedCard<'_>, tip: Oid, sorted: &[(Oid, Whose)]) -> Result<Vec<Sha>> {
    let ClaimedCard { repo, view, card, .. } = *claimed;
    let Some(target) = claimed.target.tip else { return Ok(Vec::new()) };
    let with_card = sorted.iter().filter(|(_, whose)| *whose != Whose::Elsewhere);
    let mut with_card: OidSet = with_card.map(|&(commit, _)| commit).collect();
    with_card.extend(submitted_commits(view, card)?.iter().map(oid));
    let mut left_out = Vec::new();
    for commit in none_if_unknown(non_merges(repo, &[tip], &[target]))?.unwrap_or_default() {
        if !with_card.contains(&commit) && !is_submitted_by_another(view, card, commit)? {
            left_out.push(sha(commit));
        }
    }
    Ok(left_out)
}

fn dropped(claimed: &ClaimedCard<'_>, location: &WorkLocation, tip: Oid) -> Result<Vec<Sha>> {
    let Some(history) = location.history.as_ref().filter(|history| !history.moved_to.is_empty())
    else {
        return Ok(Vec::new());
    };
    let seen = SeenCommits::new(claimed, &location.entries, Some(tip))?;
    let neighbours = claimed.neighbours()?;
    let tips = neighbours.iter().filter_map(|neighbour| neighbour.location.tip);
    let tips = tips.chain([tip]).chain(claimed.target.tip);
    let kept: OidSet = tips.flat_map(|tip| seen.originals_below(tip)).collect();
    // A commit that was squashed into another has left its tree to that one.
    let commits = &seen.pool.commits;
    let versions = commits.iter().filter(|commit| kept.contains(&seen.original(commit.id)));
    let trees: OidSet = versions.map(|commit| commit.tree).collect();
    let dropped = commits.iter().filter(|commit| !trees.contains(&commit.tree));
    Ok(dropped
        .map(|commit| sha(commit.id))
        .filter(|commit| history.moved_to.contains(commit))
        .collect())
}

fn between(claimed: &ClaimedCard<'_>, work: &Work, sorted: &[(Oid, Whose)]) -> Result<Vec<Sha>> {
    if !work.mixed {
        return Ok(Vec::new());
    }
    let own = own_commits(sorted);
    let unlanded = claimed.repo.range(&[oid(&work.head)], &claimed.target_tips()?)?;
    let above_own = unlanded.above(|commit| own.contains(&commit));
    let between = sorted.iter().filter(|(commit, whose)| {
        matches!(whose, Whose::Submitted | Whose::OtherCard(_)) && above_own.contains(*commit)
    });
    Ok(between.map(|&(commit, _)| sha(commit)).collect())
}
