//! Keeping the board level with cards' branches, which change without any command of ours.

use std::collections::HashSet;

use super::confirmation::recorded_proof;
use super::pins::pin;
use crate::attribution::WorkFinder;
use crate::error::{Code, Result};
use crate::git::{Repo, oid, sha};
use crate::model::{Action, Card, State, Submit, Work};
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
        let Some(action) = store.read(|view| event_for(project, view, card))? else { continue };
        if let Some(work) = action.work() {
            pin(project, &card.id, &work.head)?;
        }
        match store
            .write(&project.observer()?, |transaction| transaction.push(&card.id, action.clone()))
        {
            // Somebody else changed the card first, or only a later version may write.
            Err(error) if matches!(error.code, Code::WrongState | Code::NewerFormat) => {}
            written => changed.push(written?),
        }
    }
    Ok(changed)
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
        && let Some(submission) = card.submission_mut()
    {
        submission.outdated = true;
    }
    Ok(())
}

/// The event that would bring a card level with its branch in this clone.
fn event_for(project: &Project, view: &View<'_>, card: &Card) -> Result<Option<Action>> {
    let repo = &project.repo;
    let (Some(claim), State::Started | State::Submitted) = (&card.claim, card.state) else {
        return Ok(None);
    };
    if let (Some(_), Some(branch)) = (card.submission(), &claim.branch)
        && repo.branch_tip(branch)?.is_none_or(|tip| Some(sha(tip)) == claim.head)
    {
        return Ok(None);
    }
    let (Some(_), Some(trunk)) = (project.local.baseline_of(card), project.trunk()?) else {
        return Ok(None);
    };
    let work = match WorkFinder::new(project, view, &trunk).work(card) {
        Err(error) if matches!(error.code, Code::NoWork | Code::CannotTell) => return Ok(None),
        found => Box::new(found?),
    };
    if Some(&work.head) == claim.head.as_ref() {
        return Ok(None);
    }
    let mut other_unsubmitted = view.claimed_in(claim.worktree.as_deref())?;
    other_unsubmitted.retain(|other| other.id != card.id && other.submission().is_none());
    let Some(submission) = card.submission() else {
        return Ok(other_unsubmitted
            .is_empty()
            .then(|| Action::Progress { claim: claim.id.clone(), work }));
    };
    let Some(submitted) = view.work(&submission.id)? else { return Ok(None) };
    if is_rewrite(repo, &submitted, &work) {
        // A rebase that leaves the change as it was keeps its proof, as a squash on the forge would.
        // Changed work is unproven unless the present policy can be read and its runs prove it.
        let proof = if work.print == submitted.print && !submission.unproven {
            Some(submission.proof.clone())
        } else if let Ok(policy) = project.policy() {
            recorded_proof(repo, view, &policy, card, &work)?.ok()
        } else {
            None
        };
        return Ok(Some(Action::Submit(Submit {
            claim: claim.id.clone(),
            follows: Some(submission.id.clone()),
            by: None,
            work: Box::new(Work { told: submitted.told, ..*work }),
            pr: submission.pr,
            unproven: proof.is_none(),
            proof: proof.flatten(),
        })));
    }
    // Later commits on the trunk, or on a branch that another card was started on, are the next task's.
    let shares_branch =
        |other: &Card| other.claim.as_ref().is_some_and(|claim| claim.branch == work.branch);
    let is_shared = work.branch.as_ref() == Some(&trunk.branch)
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
