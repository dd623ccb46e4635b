//! From where the work is and what it lacks, to what the audit records.

use super::facts::{Facts, Prior, Subject};
use super::sighting::{Sighting, TrunkCommit};
use super::{forge, history};
use crate::model::rules::confirmation::{self, Lack, Submitted};
use crate::model::rules::state;
use crate::model::{Doubt, FlagKind, Landing, Method, Presence, Proof, State};

/// The state that work has reached, and the commit behind that.
#[derive(Clone, Debug, PartialEq)]
pub struct NewObservation {
    pub state: State,
    pub by: TrunkCommit,
    /// Why the work is `landed` and not `done`.
    pub lack: Option<Lack>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Nothing,
    Observe(NewObservation),
    /// Submit the work on its worker's behalf with this proof, and confirm it: policy's `confirm-landed`.
    SubmitAndConfirm(Option<Proof>, NewObservation),
    /// Give the card back to the earlier attempt whose work has landed.
    Reinstate(NewObservation),
    /// An earlier attempt's work has landed with this commit while somebody else holds the card.
    TellHolder(TrunkCommit),
    Flag(FlagKind, Box<Landing>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub outcome: Outcome,
    /// The answer may change although no commit touches the work's files, so ask again next time.
    pub is_unsettled: bool,
}

pub fn decide(facts: &Facts<'_>) -> Decision {
    let is_reverted = facts.prior.is_some_and(|prior| prior.seen.state == State::Reverted);
    let outcome = match forge::sighting(facts, history::sighting(facts)) {
        Sighting::Nothing => Outcome::Nothing,
        Sighting::Flag(kind, landing) => Outcome::Flag(kind, landing),
        Sighting::Behind => return behind(facts),
        Sighting::Undone(_) if is_reverted => Outcome::Nothing,
        Sighting::Undone(by) => {
            Outcome::Observe(NewObservation { state: State::Reverted, by, lack: None })
        }
        Sighting::OnTrunk(by) => return on_trunk(facts, by),
    };
    settled(outcome)
}

fn settled(outcome: Outcome) -> Decision {
    Decision { outcome, is_unsettled: false }
}

fn flag(kind: FlagKind, landing: Landing) -> Outcome {
    Outcome::Flag(kind, Box::new(landing))
}

fn behind(facts: &Facts<'_>) -> Decision {
    let why = if facts.is_shallow {
        Landing::shallow()
    } else {
        let reason = "it was observed on a trunk that this clone has not seen";
        Landing::unknown(Doubt::Behind, reason, "git board sync")
    };
    Decision { outcome: flag(FlagKind::CannotTell, why), is_unsettled: true }
}

fn on_trunk(facts: &Facts<'_>, by: TrunkCommit) -> Decision {
    let submitted = match facts.subject {
        Subject::Submission(submission) => Some(Submitted::from(submission)),
        Subject::Unsubmitted { .. } => None,
        Subject::EarlierAttempt => return settled(earlier_attempt(facts, by)),
    };
    let lack = facts.confirmation.map(|given| confirmation::lack(facts.card, submitted, &given));
    let prior = facts.prior;
    if let Some(prior) = prior.filter(|prior| prior.seen.state == State::Done) {
        return settled(check_confirmation(facts, prior, by, lack));
    }
    // With no facts to go by, nothing is confirmed.
    let lack = lack.unwrap_or(Some(Lack::Policy));
    let is_news = prior
        .is_none_or(|prior| prior.seen.state != State::Landed || prior.seen.commit != by.commit);
    let outcome = if lack.is_none() {
        Outcome::Observe(NewObservation { state: State::Done, by, lack })
    } else if let Some(proof) = proof_without_submission(facts) {
        Outcome::SubmitAndConfirm(proof, NewObservation { state: State::Done, by, lack: None })
    } else {
        // What it lacks can come at any time, such as a review or a mended policy.
        let landed = NewObservation { state: State::Landed, by, lack };
        let outcome = if is_news { Outcome::Observe(landed) } else { Outcome::Nothing };
        return Decision { outcome, is_unsettled: true };
    };
    if prior.is_some_and(|prior| !prior.may_be_replaced()) {
        behind(facts)
    } else {
        settled(outcome)
    }
}

fn earlier_attempt(facts: &Facts<'_>, by: TrunkCommit) -> Outcome {
    match state::at(facts.card, facts.now) {
        State::Open | State::Held => Outcome::Reinstate(NewObservation {
            state: State::Landed,
            by,
            lack: Some(Lack::Submission),
        }),
        _ => Outcome::TellHolder(by),
    }
}

/// The proof with which `confirm-landed` may submit the work, if it would then lack nothing.
fn proof_without_submission(facts: &Facts<'_>) -> Option<Option<Proof>> {
    let Subject::Unsubmitted { change, is_on_own_branch: true } = facts.subject else {
        return None;
    };
    let given = facts.confirmation?;
    let policy = given.policies?.when_observed;
    if !policy.audit.confirm_landed || !policy.has_finished_workflow(facts.card) {
        return None;
    }
    let proof = given.runs.prove(policy, &facts.card.criteria, given.paths).ok()?;
    let submitted = Submitted { change, proof: proof.as_ref(), unproven: false };
    confirmation::lack(facts.card, Some(submitted), &given).is_none().then_some(proof)
}

/// For `done` work that is on the trunk. `lack` is None if this clone could not gather the facts.
fn check_confirmation(
    facts: &Facts<'_>,
    prior: &Prior,
    by: TrunkCommit,
    lack: Option<Option<Lack>>,
) -> Outcome {
    let doubt = match lack {
        None if facts.is_shallow => Some(Landing::shallow()),
        None => Some(Landing::missing_objects()),
        Some(Some(Lack::Policy)) => {
            let reason = "the policy that it was confirmed under cannot be read";
            Some(Landing::unknown(Doubt::Policy, reason, "correcting .board.toml on the trunk"))
        }
        Some(Some(lack)) => {
            let reason = format!("it is recorded as done, but {lack}");
            return flag(FlagKind::Disputed, Landing::because(Presence::Absent, reason));
        }
        Some(None) => doubt_of_stand_in(facts),
    };
    if by.commit != prior.seen.commit || by.removed_by != prior.seen.removed_by {
        return Outcome::Observe(NewObservation { state: State::Done, by, lack: None });
    }
    match doubt {
        Some(doubt) if facts.is_verifying => flag(FlagKind::CannotTell, doubt),
        _ => Outcome::Nothing,
    }
}

/// A landing commit that stands in for the work shows that it stayed, but not that it was the work.
fn doubt_of_stand_in(facts: &Facts<'_>) -> Option<Landing> {
    match facts.stand_in?.method {
        Method::Replay => Some(Landing::unknown(
            Doubt::MissingCommits,
            "only its commits can bear out a replay, and they are not in this clone",
            "git fetch, of its branch or pull request",
        )),
        _ if facts.forge.is_none() => Some(Landing::unknown(
            Doubt::Forge,
            "only the forge can bear it out",
            "git board verify --forge",
        )),
        _ => None,
    }
}
