//! The other cards that are claimed in the same worktree, and the commits that are theirs.

use super::claimed_card::{ClaimedCard, non_merges};
use super::location::WorkLocation;
use super::seen::{KnownCommits, SeenCommits};
use crate::error::Result;
use crate::git::{Oid, Range};
use crate::model::State;

/// Another card of the worktree, whose work is under way or waits to land.
pub(super) struct Neighbour<'a> {
    pub claimed: ClaimedCard<'a>,
    pub location: WorkLocation,
}

impl Neighbour<'_> {
    pub fn has(&self, commit: Oid) -> Result<bool> {
        self.location.tip.map_or(Ok(false), |tip| self.claimed.repo.reaches(tip, commit))
    }
}

impl ClaimedCard<'_> {
    pub fn neighbours(&self) -> Result<Vec<Neighbour<'_>>> {
        self.neighbours_in(&[State::Started, State::Submitted])
    }

    pub fn neighbours_in(&self, states: &[State]) -> Result<Vec<Neighbour<'_>>> {
        let mut neighbours = Vec::new();
        for card in self.other_cards()? {
            if states.contains(&card.state)
                && let Some(claimed) = ClaimedCard::of(self.project, self.view, card)?
            {
                neighbours.push(Neighbour { location: WorkLocation::of(&claimed)?, claimed });
            }
        }
        Ok(neighbours)
    }
}

/// Of the commits that would otherwise be the card's `own`, those that were made for `neighbour`.
///
/// That is a commit which was made where the neighbour was and the card was not. Where both were, it is
/// any that came after the neighbour's start, if the card had commits by then. The neighbour's baseline
/// shows that order, whatever the clocks said.
pub(super) fn made_for(
    neighbour: &Neighbour<'_>,
    claimed: &ClaimedCard<'_>,
    location: &WorkLocation,
    seen: &SeenCommits<'_>,
    branch: &Range,
    own: &[Oid],
) -> Result<Vec<Oid>> {
    let repo = claimed.repo;
    let theirs = &neighbour.claimed;
    let known = |commits: Vec<Oid>| KnownCommits::new(repo, seen, commits, branch);
    let their_start: Vec<_> = theirs.base().into_iter().chain(theirs.others_at_start()).collect();
    let before_their_start = known(non_merges(repo, &their_start, &claimed.trunk_at_start()?)?)?;
    let made_there = known(neighbour.location.commits_made())?;
    let made_here = known(location.commits_made())?;

    let mut later = Vec::new();
    let mut has_earlier = false;
    for &commit in own {
        if before_their_start.has(repo, commit)? {
            // Cards that were started together both have what was there already.
            has_earlier |=
                theirs.base() != claimed.base() || !seen.was_there_at_start(seen.original(commit));
        } else {
            later.push(commit);
        }
    }
    let shares_branch = location.branch.is_some() && neighbour.location.branch == location.branch;
    let mut found = Vec::new();
    for commit in later {
        let is_theirs = if made_there.has(repo, commit)? {
            has_earlier || !shares_branch && !made_here.has(repo, commit)?
        } else {
            has_earlier && shares_branch
        };
        if is_theirs {
            found.push(commit);
        }
    }
    Ok(found)
}
