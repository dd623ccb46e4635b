//! Appending a submission.

use crate::error::Result;
use crate::model::{
    Action, Card, Claim, Delivery, Proof, PullStatus, State, Submission, Submit, Work,
};
use crate::observe::pin;
use crate::ops::Board;
use crate::ops::refusals::wrong_state;
use crate::ops::start::Claimant;

pub struct NewSubmission {
    pub work: Work,
    pub proof: Option<Proof>,
    pub pr: Option<u64>,
    pub submitter: Submitter,
    /// The delivery that it takes the place of.
    pub replacing: Option<Delivery>,
    /// More of the card's work is to follow.
    pub more: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Submitter {
    Worker,
    /// Somebody who only records another's work, and so may still review it.
    OnBehalf,
}

/// The pull request that is open for the work that `work` takes the place of, on the same branch.
/// Where all cards land through pull requests, each is found by its branch, and none need be kept.
fn open_pull_request(
    board: &Board,
    card: &Card,
    work: &Work,
    replaced: Option<&Submission>,
) -> Result<Option<u64>> {
    if board.project.policy().is_ok_and(|policy| policy.lands_by_pull_request()) {
        return Ok(None);
    }
    if let Some(replaced) = replaced {
        return Ok(replaced.pull_number().filter(|_| replaced.branch == work.branch));
    }
    // A card that was given back for rework has no submission any more.
    if card.resume.is_none() {
        return Ok(None);
    }
    let records = board.store.read(|view| view.events_but_notes(&card.id))?;
    let actions = records.iter().filter(|it| it.applied).map(|it| &it.event.action);
    let mut pull = None;
    for action in actions {
        match action {
            Action::PullRequest { pull: seen, .. } => _ = pull.get_or_insert(seen),
            Action::Submit(submit) if !submit.more && submit.work.branch == work.branch => {
                return Ok(match pull {
                    Some(pull) => Some(pull.number).filter(|_| pull.status == PullStatus::Open),
                    None => submit.pr,
                });
            }
            Action::Submit(_) | Action::Observe(_) => break,
            _ => {}
        }
    }
    Ok(None)
}

/// Appends a `submit`, unless the card has the same one already. `seen` is the card as it was proven.
pub fn record_submission(board: &mut Board, seen: &Card, new: NewSubmission) -> Result<Card> {
    let NewSubmission { work, proof, pr, submitter, replacing, more } = new;
    let last = replacing.as_ref().and_then(|delivery| delivery.submission.as_ref());
    let mut pr = pr;
    if pr.is_none() && last.is_none_or(|last| last.head != work.head) {
        pr = open_pull_request(board, seen, &work, last)?;
    }
    let pr = pr.or(last.and_then(|last| last.pr));
    let is_repeat = last.is_some_and(|last| {
        let is_same_work = last.head == work.head && last.commits == work.commits.len();
        let is_current = !last.outdated && !last.unproven;
        is_same_work && is_current && last.pr == pr && last.proof == proof && last.more == more
    });
    if is_repeat && seen.state != State::Reverted {
        return Ok(seen.clone());
    }
    pin(&board.project, &seen.id, &work.head)?;
    let is_flagged = board.store.flags().of(seen).is_some();
    let keeps_claim = board.project.has_claimed(seen) || seen.delivery().is_some() || is_flagged;
    // The last delivery is replaced without being named, as in format 1.
    let replaces =
        replacing.as_ref().filter(|delivery| delivery.has_more()).and_then(Delivery::subject);
    board.write(|project, transaction| {
        let mut claim = seen.claim.clone().filter(|_| keeps_claim);
        if claim.is_none() {
            let card = transaction.view()?.resolve(seen.id.as_str())?;
            claim = Claimant::new(project, None, Claim::DEFAULT_LEASE)?
                .claim(transaction, &card)?
                .claim;
        }
        let claim = claim.ok_or_else(|| wrong_state(seen))?;
        let actor = project.actor();
        let worker = match submitter {
            Submitter::Worker => &actor,
            Submitter::OnBehalf => last.map_or(&claim.actor, |last| &last.actor),
        };
        let submit = Submit {
            claim: claim.id.clone(),
            follows: None,
            fetched: false,
            more,
            replaces: replaces.cloned(),
            by: Some(actor.clone()).filter(|actor| actor != worker),
            work: Box::new(work.clone()),
            pr,
            proof: proof.clone(),
            unproven: false,
        };
        transaction.push_as(worker, &seen.id, Action::Submit(submit))
    })
}
