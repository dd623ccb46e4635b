//! The commits that the board records for a card, and for other cards.

use crate::error::Result;
use crate::git::{Oid, Repo, oid, sha};
use crate::model::{Card, CardId, Sha, State};
use crate::store::{Mark, View};

pub(super) fn other_submitters(view: &View<'_>, card: &Card, commit: &Sha) -> Result<Vec<Card>> {
    let mut others = view.marked(Mark::Submitted(commit))?;
    others.retain(|other| {
        other.id != card.id
            && other.submissions().next().is_some()
            && other.state != State::Reverted
    });
    Ok(others)
}

pub fn is_submitted_by_another(view: &View<'_>, card: &Card, commit: Oid) -> Result<bool> {
    Ok(!other_submitters(view, card, &sha(commit))?.is_empty())
}

/// The other cards that have submitted one of this card's commits as their own too.
pub fn sharers(view: &View<'_>, card: &Card) -> Result<Vec<CardId>> {
    let mut sharers = Vec::new();
    for commit in submitted_commits(view, card)? {
        for other in other_submitters(view, card, &commit)? {
            // A card keeps the marks of work that it no longer has.
            if !sharers.contains(&other.id) && submitted_commits(view, &other)?.contains(&commit) {
                sharers.push(other.id);
            }
        }
    }
    Ok(sharers)
}

/// The earlier attempt's commits that `landed` do not reach, as far as the board recorded them.
pub(super) fn earlier_attempts_commits(
    repo: &Repo,
    view: &View<'_>,
    card: &Card,
    landed: &[Oid],
) -> Result<Vec<Oid>> {
    let attempted = card.attempt.as_ref().and_then(|attempt| attempt.head.as_ref());
    let Some(head) = attempted.or(card.resume.as_ref().map(|work| &work.head)) else {
        return Ok(Vec::new());
    };
    let records = view.events_but_notes(&card.id)?;
    let mut works = records.iter().filter_map(|record| record.event.action.work());
    let Some(work) = works.find(|work| work.head == *head) else { return Ok(Vec::new()) };
    let mut commits: Vec<_> = work.commits.iter().map(|commit| oid(&commit.sha)).collect();
    commits.retain(|&commit| repo.commit(commit).is_ok());
    let unlanded = repo.range(&commits, landed)?;
    commits.retain(|&commit| unlanded.contains(commit));
    Ok(commits)
}

pub(super) fn submitted_commits(view: &View<'_>, card: &Card) -> Result<Vec<Sha>> {
    let mut commits = Vec::new();
    for submission in card.submissions() {
        commits.extend(
            view.work(&submission.id)?
                .into_iter()
                .flat_map(|work| work.commits)
                .map(|commit| commit.sha),
        );
    }
    Ok(commits)
}
