//! From where the work is and what it lacks, to what the audit records.

use super::facts::{Facts, Prior, Subject};
use super::sighting::{Sighting, TrunkCommit};
use super::{forge, history};
use crate::model::rules::confirmation::{self, Lack, SubmittedWork};
use crate::model::rules::state;
use crate::model::{Delivery, Doubt, FlagKind, Landing, Method, Proof, Seconds, State};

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
    /// An earlier attempt's work has landed with this commit while somebody else has the claim.
    TellHolder(TrunkCommit),
    /// Close the card on its worker's word: the trunk had this commit before the card existed.
    Close(TrunkCommit),
    /// This clone has learnt nothing that would answer its flag.
    KeepFlag,
    Flag(FlagKind, Box<Landing>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub outcome: Outcome,
    /// The answer may change although no commit touches the work's files, so ask again next time.
    pub is_unsettled: bool,
}

pub fn decide(facts: &Facts<'_>) -> Decision {
    let reverted = facts.prior.filter(|prior| prior.seen.state == State::Reverted);
    let outcome = match forge::sighting(facts, history::sighting(facts)) {
        Sighting::Nothing => Outcome::Nothing,
        Sighting::Flag(kind, landing) => Outcome::Flag(kind, landing),
        Sighting::Behind => return behind(facts),
        Sighting::Undone(_) if reverted.is_some() => Outcome::Nothing,
        Sighting::Undone(by) => {
            Outcome::Observe(NewObservation { state: State::Reverted, by, lack: None })
        }
        Sighting::OnTrunk(by) => return on_trunk(facts, by),
    };
    // Code that was deleted without a word may yet be put into another file, which makes that a move.
    let is_recent =
        reverted.is_none_or(|prior| facts.now < prior.seen.committed.plus(Seconds::hours(7 * 24)));
    Decision {
        outcome,
        is_unsettled: facts.found.is_undone() && !facts.found.declared && is_recent,
    }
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
        Subject::Submission(submission) => Some(SubmittedWork::from(submission)),
        Subject::Unsubmitted { .. } => None,
        Subject::EarlierAttempt => return settled(earlier_attempt(facts, by)),
    };
    let prior = facts.prior;
    if let Some(prior) = prior.filter(|prior| prior.seen.state == State::Done) {
        return settled(check_confirmation(facts, prior, by, submitted));
    }
    if facts.predates_card {
        return settled(Outcome::Close(by));
    }
    let Some(given) = &facts.confirmation else {
        return Decision {
            outcome: flag(FlagKind::CannotTell, missing_grounds(facts)),
            is_unsettled: true,
        };
    };
    // The submission's checks say nothing of the later commits, whose own case makes the card `landed`.
    if facts.later_commits_landed && given.has_checks(facts.card) {
        return Decision { outcome: Outcome::Nothing, is_unsettled: true };
    }
    let lack = confirmation::lack(facts.card, submitted, given);
    let outcome = if lack.is_none() {
        Outcome::Observe(NewObservation { state: State::Done, by, lack })
    } else if let Some(outcome) = confirm_unsubmitted(facts, given, &by) {
        outcome
    } else {
        // What it lacks can come at any time, such as a review or a mended policy. A submission comes
        // with an event, unless policy makes one.
        let confirms_landed =
            given.policies.is_some_and(|policies| policies.when_observed.audit.confirm_landed);
        let is_unsettled = lack != Some(Lack::Submission) || confirms_landed;
        let is_news = prior.is_none_or(|prior| {
            prior.seen.state != State::Landed || prior.seen.commit != by.commit
        });
        let landed = NewObservation { state: State::Landed, by, lack };
        let outcome = if is_news { Outcome::Observe(landed) } else { Outcome::Nothing };
        return Decision { outcome, is_unsettled };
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

/// Why this clone could not gather what a confirmation rests on.
fn missing_grounds(facts: &Facts<'_>) -> Landing {
    if facts.is_shallow { Landing::shallow() } else { Landing::missing_objects() }
}

/// The outcome under `confirm-landed`, if the work would lack nothing once it was submitted.
fn confirm_unsubmitted(
    facts: &Facts<'_>,
    given: &confirmation::Facts<'_>,
    by: &TrunkCommit,
) -> Option<Outcome> {
    let Subject::Unsubmitted { change, is_on_own_branch: true } = facts.subject else {
        return None;
    };
    let policy = given.policies?.when_observed;
    // Only its worker can say which of several deliveries is the last.
    let has_several = facts.card.deliveries.iter().any(Delivery::has_more);
    if !policy.audit.confirm_landed || has_several || !policy.has_finished_workflow(facts.card) {
        return None;
    }
    let proof = given.runs.prove(policy, &facts.card.criteria, given.paths).ok()?;
    let submitted = SubmittedWork {
        change,
        proof: proof.as_ref(),
        unproven: false,
        failed_landing: None,
        failed_check: None,
    };
    if confirmation::lack(facts.card, Some(submitted), given).is_some() {
        return None;
    }
    let done = NewObservation { state: State::Done, by: by.clone(), lack: None };
    Some(Outcome::SubmitAndConfirm(proof, done))
}

/// For `done` work that is on the trunk.
fn check_confirmation(
    facts: &Facts<'_>,
    prior: &Prior,
    by: TrunkCommit,
    submitted: Option<SubmittedWork<'_>>,
) -> Outcome {
    let doubt = match &facts.confirmation {
        None => Some(missing_grounds(facts)),
        Some(given) => match confirmation::lack(facts.card, submitted, given) {
            None => doubt_of_stand_in(facts),
            Some(Lack::Policy) => {
                let reason = "the policy that it was confirmed under cannot be read";
                Some(Landing::unknown(Doubt::Policy, reason, "correcting .board.toml on the trunk"))
            }
            Some(lack) => {
                let reason = format!("it is recorded as done, but {lack}");
                return flag(FlagKind::Disputed, history::dispute(facts, reason));
            }
        },
    };
    if by.commit != prior.seen.commit || by.removed_by != prior.seen.removed_by {
        return Outcome::Observe(NewObservation { state: State::Done, by, lack: None });
    }
    match doubt {
        Some(doubt) if facts.is_verifying => flag(FlagKind::CannotTell, doubt),
        Some(_) if forge::rests_on_forge(facts) && prior.is_in_question => Outcome::KeepFlag,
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
