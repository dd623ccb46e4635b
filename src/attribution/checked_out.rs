//! What `done` makes of new commits that are checked out away from the card's branch.

use super::claimed_card::ClaimedCard;
use super::location::WorkLocation;
use super::seen::SeenCommits;
use super::sorting::{Whose, own_commits, sort};
use crate::error::{Code, Error, Result};
use crate::git::{Oid, sha};
use crate::model::Delivery;

/// Where the work is now, if what is checked out goes on from all of the card's commits at `location`.
///
/// Other new commits that no card has may be a fresh start or another task, so they are refused.
pub(super) fn continuation(
    claimed: &ClaimedCard<'_>,
    location: &WorkLocation,
    replacing: Option<&Delivery>,
) -> Result<Option<WorkLocation>> {
    let repo = claimed.repo;
    let head = repo.head()?;
    let (Some(tip), Some(checked_out)) = (location.tip, head.commit) else { return Ok(None) };
    let is_this_worktree =
        claimed.baseline.as_ref().is_some_and(|baseline| baseline.head == repo.head_name());
    if !is_this_worktree
        || claimed.is_target(head.branch.as_deref())
        || head.branch.is_none() && repo.is_rebasing()
        || repo.reaches(tip, checked_out)?
    {
        return Ok(None);
    }
    let own = own_commits(&sort(claimed, location, tip, replacing)?);
    if own.is_empty() {
        return Ok(None);
    }
    let here = location.moved(claimed, head.branch, checked_out)?;
    let neighbours = claimed.neighbours()?;
    let others = neighbours.iter().filter_map(|neighbour| neighbour.location.tip);
    let hidden: Vec<_> = others.chain([tip]).chain(claimed.target_tips()?).collect();
    let nobodys = repo.range(&[checked_out], &hidden)?;
    let mut new = sort(claimed, &here, checked_out, replacing)?;
    new.retain(|(commit, whose)| *whose == Whose::Own && nobodys.contains(*commit));

    let seen = SeenCommits::new(claimed, &location.entries, Some(tip))?;
    // An older version of the card's commits is only being looked at.
    let visit = |commit| location.entries.iter().position(|entry| entry.new == commit);
    let is_older = visit(checked_out) < visit(tip);
    let has_originals = seen.originals_below(tip);
    if is_older {
        new.retain(|(commit, _)| !has_originals.contains(&seen.original(*commit)));
    }
    let Some(&(oldest, _)) = new.first() else { return Ok(None) };
    let kept = seen.originals_below(checked_out);
    if own.iter().all(|&commit| kept.contains(&seen.original(commit))) {
        return Ok(Some(here));
    }
    Err(two_lines_of_work(claimed, location, tip, &here, oldest))
}

/// `oldest` is the first of the new commits that are checked out `here`.
fn two_lines_of_work(
    claimed: &ClaimedCard<'_>,
    location: &WorkLocation,
    tip: Oid,
    here: &WorkLocation,
    oldest: Oid,
) -> Error {
    let id = &claimed.card.id;
    let tip = sha(tip);
    let (there, switch) = match &location.branch {
        Some(branch) => (branch.as_str(), "git switch"),
        None => (tip.short(), "git switch --detach"),
    };
    let here = here.branch.as_deref().unwrap_or("HEAD");
    let message =
        format!("{id}'s commits are on {there}, but {here} has other new commits that no card has");
    Error::new(Code::CannotTell, message).hint(format!(
        "to submit {there}, `{switch} {there}` first; \
         to submit {here} instead, `git board done {id} --commit {}~..HEAD`",
        sha(oldest).short()
    ))
}
