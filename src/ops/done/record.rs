//! Appending a submission.

use crate::error::Result;
use crate::model::{Action, Card, Claim, Delivery, Proof, State, Submit, Work};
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

/// Appends a `submit`, unless the card has the same one already. `seen` is the card as it was proven.
pub fn record_submission(board: &mut Board, seen: &Card, new: NewSubmission) -> Result<Card> {
    let NewSubmission { work, proof, pr, submitter, replacing, more } = new;
    let last = replacing.as_ref().and_then(|delivery| delivery.submission.as_ref());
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
