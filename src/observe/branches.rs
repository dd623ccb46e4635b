//! Keeping the board level with cards' branches, which change without any command of ours.

use std::collections::HashSet;

use super::confirmation::recorded_proof;
use super::pins::pin;
use crate::attribution::WorkFinder;
use crate::error::{Code, Result, none_if_unknown};
use crate::git::{Repo, oid, sha};
use crate::model::{Action, Card, Claim, State, Submission, Submit, Work};
use crate::project::Project;
use crate::store::{Store, Transaction, View};

/// Follows the amends, rebases and later commits of every card that this clone submitted.
pub fn follow_submitted(project: &Project, store: &mut Store) -> Result<()> {
    let mut cards = store.read(|view| view.in_states(&[State::Submitted]))?;
    cards.retain(|card| project.local.claim_baseline(&card.id).exists());
    follow(project, store, &cards).map(drop)
}

/// Records what has become of the branches of `cards`, and returns the cards that this changed.
pub fn follow(project: &Project, store: &mut Store, cards: &[Card]) -> Result<Vec<Card>> {
    let mut changed = Vec::new();
    for card in cards {
        let actions = store.read(|view| {
            let mut actions = rebases_of_earlier(project, view, card)?;
            actions.extend(event_for(project, view, card)?);
            Ok(actions)
        })?;
        for action in actions {
            if let Some(work) = action.work() {
                pin(project, &card.id, &work.head)?;
            }
            match store.write(&project.observer()?, |transaction| {
                transaction.push(&card.id, action.clone())
            }) {
                // Somebody else changed the card first, or only a later version may write.
                Err(error) if matches!(error.code, Code::WrongState | Code::NewerFormat) => {}
                written => changed.push(written?),
            }
        }
    }
    Ok(changed)
}

/// Has the card's submission follow the branch of its pull request to `work`.
pub fn follow_fetched(
    project: &Project,
    store: &mut Store,
    card: &Card,
    work: Work,
) -> Result<Card> {
    let (Some(claim), Some(submission)) = (&card.claim, card.submission()) else {
        return Ok(card.clone());
    };
    pin(project, &card.id, &work.head)?;
    let submit =
        store.read(|view| following(project, view, card, claim, submission, work.clone()))?;
    let action = Action::Submit(Submit { fetched: true, ..submit });
    store.write(&project.observer()?, |transaction| transaction.push(&card.id, action.clone()))
}

/// Records where a started card's work is, for whoever takes it next. Returns the card after that.
pub fn record_attempt(
    project: &Project,
    transaction: &mut Transaction<'_, '_>,
    card: &Card,
) -> Result<Card> {
    if card.state == State::Started
        && let Some(progress) = event_for(project, &transaction.view()?, card)?
    {
        return transaction.push(&card.id, progress);
    }
    Ok(card.clone())
}

/// Marks the submission as out of date if its branch has gained commits. Without hooks, nothing has
/// recorded those yet.
pub fn mark_if_outdated(project: &Project, view: &View<'_>, card: &mut Card) -> Result<()> {
    if card.state == State::Submitted
        && let Some(Action::Progress { .. }) = event_for(project, view, card)?
        && let Some(submission) = card.last_submission_mut()
    {
        submission.outdated = true;
    }
    Ok(())
}

/// The events for the waiting deliveries, other than the last, whose commits have been rewritten.
fn rebases_of_earlier(project: &Project, view: &View<'_>, card: &Card) -> Result<Vec<Action>> {
    let mut actions = Vec::new();
    let waiting = card
        .deliveries
        .iter()
        .filter(|delivery| delivery.has_more() && delivery.observation.is_none());
    for submission in waiting.filter_map(|delivery| delivery.submission.as_ref()) {
        if let Some(claim) = &card.claim
            && project.local.baseline_of(card).is_some()
            && let Some(Some(work)) =
                none_if_unknown(WorkFinder::new(project, view).rebased(card, submission))?
            && work.head != submission.head
            && !is_only_behind(view, card, submission, &work)?
        {
            actions.push(Action::Submit(following(project, view, card, claim, submission, work)?));
        }
    }
    Ok(actions)
}

/// Whether `work`, which is on the branch here, has not changed, and the pull request has gone on from it.
fn is_only_behind(
    view: &View<'_>,
    card: &Card,
    submission: &Submission,
    work: &Work,
) -> Result<bool> {
    if !submission.fetched {
        return Ok(false);
    }
    let records = view.events_but_notes(&card.id)?;
    let mut earlier = records.iter().filter_map(|record| record.event.action.work());
    Ok(earlier.any(|earlier| earlier.head == work.head))
}

/// The event with which `submission` follows its commits to `work`.
fn following(
    project: &Project,
    view: &View<'_>,
    card: &Card,
    claim: &Claim,
    submission: &Submission,
    work: Work,
) -> Result<Submit> {
    // A rebase that leaves the change as it was keeps its proof, as a squash on the forge would.
    // Changed work is unproven unless the present policy can be read and its runs prove it.
    let proof = if work.print == submission.print && !submission.unproven {
        Some(submission.proof.clone())
    } else if let Ok(policy) = project.policy() {
        recorded_proof(&project.repo, view, &policy, card.criteria_for(submission.more), &work)?
            .ok()
    } else {
        None
    };
    Ok(Submit {
        claim: claim.id.clone(),
        follows: Some(submission.id.clone()),
        fetched: false,
        more: submission.more,
        replaces: None,
        by: None,
        work: Box::new(Work { told: submission.told, ..work }),
        pr: submission.pr,
        unproven: proof.is_none(),
        proof: proof.flatten(),
    })
}

/// The event that would bring a card level with its branch in this clone.
fn event_for(project: &Project, view: &View<'_>, card: &Card) -> Result<Option<Action>> {
    let repo = &project.repo;
    let (Some(claim), State::Started | State::Submitted) = (&card.claim, card.state) else {
        return Ok(None);
    };
    let submission = card.last_delivery().and_then(|delivery| delivery.submission.as_ref());
    if card.last_delivery().is_some_and(|last| last.observation.is_some()) {
        return Ok(None);
    }
    if let (Some(_), Some(branch)) = (submission, &claim.branch)
        && repo.branch_tip(branch)?.is_none_or(|tip| Some(sha(tip)) == claim.head)
    {
        return Ok(None);
    }
    if project.local.baseline_of(card).is_none() || project.trunk()?.is_none() {
        return Ok(None);
    }
    let work = match WorkFinder::new(project, view).work(card) {
        Err(error) if matches!(error.code, Code::NoWork | Code::CannotTell) => return Ok(None),
        found => Box::new(found?),
    };
    if Some(&work.head) == claim.head.as_ref() {
        return Ok(None);
    }
    if let Some(submission) = submission
        && is_only_behind(view, card, submission, &work)?
    {
        return Ok(None);
    }
    let mut other_unsubmitted = project.claimed_with(view, card)?;
    other_unsubmitted.retain(|other| other.id != card.id && other.submission().is_none());
    let Some(submission) = submission else {
        return Ok(other_unsubmitted
            .is_empty()
            .then(|| Action::Progress { claim: claim.id.clone(), work }));
    };
    let Some(submitted) = view.work(&submission.id)? else { return Ok(None) };
    if is_rewrite(repo, &submitted, &work) {
        let submit = following(project, view, card, claim, submission, *work)?;
        return Ok(Some(Action::Submit(submit)));
    }
    // Later commits on the trunk, or on a branch that another card was started on, are the next task's.
    let shares_branch =
        |other: &Card| other.claim.as_ref().is_some_and(|claim| claim.branch == work.branch);
    let is_shared = work.branch.as_ref() == Some(&project.target(card.target.as_deref())?.branch)
        || submitted.told
        || other_unsubmitted.iter().any(shares_branch);
    Ok((!is_shared).then(|| Action::Progress { claim: claim.id.clone(), work }))
}

/// Whether `now` is the `submitted` work amended, rebased or merged with the trunk, with no commit
/// added and no part dropped.
fn is_rewrite(repo: &Repo, submitted: &Work, now: &Work) -> bool {
    if now.print == submitted.print {
        return true;
    }
    let paths: HashSet<_> = now.files.iter().flat_map(|file| file.paths()).collect();
    let was_reset = repo.reaches(oid(&submitted.head), oid(&now.head)).unwrap_or(false);
    let keeps_every_file =
        submitted.files.iter().all(|file| file.paths().any(|path| paths.contains(path)));
    !was_reset && now.commits.len() == submitted.commits.len() && keeps_every_file
}
