//! Reviews, verdicts, and whether work on the trunk is done: `review.md`.

use std::collections::BTreeSet;

use super::Outcome::{Refused, Success, Verdict};
use super::card::{Change, Review, State};
use super::{Model, Prediction, Rule, Unspecified, specified_if};
use crate::machine::commands::{Action, Command, Policy, Worker};

/// What a card's reviews say about its submitted change.
#[derive(Clone, Copy, PartialEq)]
enum Reviewed {
    Passed,
    Failed,
    /// Nobody has reviewed this change, and an earlier one failed.
    Waiting,
    Never,
}

/// Whether `change` has passed, going by each reviewer's latest word on it. One fail outweighs any
/// number of passes.
fn has_passed(reviews: &[Review], change: &Change) -> Option<bool> {
    let mut reviewers = BTreeSet::new();
    let newest_first = reviews.iter().rev().filter(|review| review.change == *change);
    let latest = newest_first.filter(|review| reviewers.insert(review.actor));
    latest.map(|review| review.passed).reduce(|a, b| a && b)
}

impl Model {
    pub(super) fn review(&mut self, worker: Worker, number: usize, passed: bool) -> Prediction {
        let card = &mut self.cards[number];
        specified_if(!matches!(card.state, State::Done | State::Reverted))?;
        let Some(submission) = card.submission() else { return Ok(Refused("wrong_state")) };
        let work = card.work.as_ref().unwrap();
        if worker.actor == work.worker.actor || worker.actor == submission.actor {
            return Ok(Refused("own_review"));
        }
        if work.earlier_actors.contains(worker.actor) {
            // After a rewrite, the submission may no longer have the very commits that they made.
            specified_if(!work.was_rewritten)?;
            return Ok(Refused("own_review"));
        }
        let (change, head) = (submission.change.clone(), submission.head);
        card.reviews.push(Review {
            actor: worker.actor,
            passed,
            change,
            branch: work.branch,
            head,
        });
        Ok(Success)
    }

    fn reviewed(&mut self, number: usize) -> Prediction<Reviewed> {
        let card = &self.cards[number];
        let (work, submission) = (card.work.as_ref().unwrap(), card.submission().unwrap());
        let reviews = &card.reviews;
        let Some(passed) = has_passed(reviews, &submission.change) else {
            let Some(last_fail) = reviews.iter().rposition(|review| !review.passed) else {
                return Ok(Reviewed::Never);
            };
            // The book does not say whether a fail that was made good still holds up later changes.
            let is_made_good = |review: &Review| has_passed(reviews, &review.change) == Some(true);
            specified_if(!reviews[last_fail..].iter().any(is_made_good))?;
            return Ok(Reviewed::Waiting);
        };
        let deciding =
            |review: &&Review| review.change == submission.change && review.passed == passed;
        for review in reviews.iter().filter(deciding) {
            // Nor whether a pass counts once its author has taken the card over.
            specified_if(
                !passed || ![work.worker.actor, submission.actor].contains(&review.actor),
            )?;
            if review.head != submission.head && !passed {
                self.rules_used.insert(Rule::FailSurvivesRewrite);
            } else if review.head != submission.head && self.policy == Policy::ReviewRequired {
                self.rules_used.insert(Rule::PassSurvivesRewrite);
            }
            if review.branch != work.branch && !passed {
                self.rules_used.insert(Rule::FailSurvivesNewClaim);
            }
        }
        Ok(if passed { Reviewed::Passed } else { Reviewed::Failed })
    }

    pub(super) fn verdict(&mut self, number: usize) -> Prediction {
        let card = &self.cards[number];
        if self.policy == Policy::Unreadable {
            specified_if(card.state == State::Submitted)?;
            return Ok(Refused("policy"));
        }
        specified_if(!matches!(card.state, State::Done | State::Landed))?;
        let submission = card.work.as_ref().and_then(|work| work.current_submission());
        let Some(submission) = submission.filter(|_| card.state == State::Submitted) else {
            return Ok(Verdict("NONE"));
        };
        let is_gate_pending = self.has_gate && !submission.is_proven;
        let is_blocked = self.is_blocked(card);
        let needs_review = self.policy == Policy::ReviewRequired || !self.has_gate;
        Ok(Verdict(match self.reviewed(number)? {
            Reviewed::Failed => "FAIL",
            _ if is_blocked => "WAIT-PARENT",
            Reviewed::Never | Reviewed::Waiting if needs_review => "NONE",
            Reviewed::Waiting => {
                self.rules_used.insert(Rule::ChangedWorkWaitsForReview);
                "NONE"
            }
            _ if is_gate_pending => "PASS-pending-gate",
            _ => "PASS",
        }))
    }

    pub(super) fn land(&mut self, number: usize) -> Prediction {
        if self.cards[number].state != State::Submitted {
            specified_if(
                self.policy != Policy::Unreadable && self.cards[number].state != State::Done,
            )?;
            return Ok(Refused("wrong_state"));
        }
        match self.verdict(number)? {
            Verdict("PASS" | "PASS-pending-gate") => {}
            Verdict(_) => return Ok(Refused("verdict")),
            refusal => return Ok(refusal),
        }
        // `land` runs the gate itself.
        let work = self.cards[number].work.as_mut().unwrap();
        work.submission.as_mut().unwrap().is_proven = true;
        self.merge(number)
    }

    /// Confirms a landed card once nothing is missing. This follows every command, as an audit does.
    pub(super) fn observe(&mut self, number: usize, command: Command) -> Prediction<()> {
        let card = &self.cards[number];
        let Some(submission) = card.submission().filter(|_| card.state == State::Landed) else {
            return Ok(());
        };
        let lacks_proof = self.has_gate && !submission.is_proven;
        if self.policy == Policy::Unreadable {
            if matches!(command, Command::Card(merged, Action::Merge { .. }) if merged == number) {
                self.rules_used.insert(Rule::UnreadablePolicyConfirmsNothing);
            }
            return Ok(());
        }
        if lacks_proof || card.work.as_ref().unwrap().landing.unwrap().has_unchecked_commits {
            return Ok(());
        }
        let obstacle = match self.reviewed(number)? {
            Reviewed::Passed => None,
            _ if self.policy == Policy::ReviewRequired => return Ok(()),
            Reviewed::Failed => Some(Rule::FailedWorkIsNotConfirmed),
            Reviewed::Waiting => Some(Rule::WaitingWorkIsNotConfirmed),
            Reviewed::Never if self.was_review_required(number)? => {
                Some(Rule::FormerPolicyStillRequiresReview)
            }
            Reviewed::Never => None,
        };
        if let Some(rule) = obstacle {
            self.rules_used.insert(rule);
            return Ok(());
        }
        self.rules_used.extend(match command {
            Command::SetPolicy(_) => Some(Rule::NewPolicyConfirmsLandedWork),
            Command::Card(_, Action::Review { .. }) => Some(Rule::PassConfirmsLandedWork),
            _ => None,
        });
        self.cards[number].state = State::Done;
        Ok(())
    }

    /// Whether policy required a review both where the work began and just before it landed.
    ///
    /// An unreadable policy counts as the present one, and this is asked only when that requires none.
    fn was_review_required(&self, number: usize) -> Prediction<bool> {
        let work = self.cards[number].work.as_ref().unwrap();
        let was_required_at_landing = work.landing.unwrap().policy == Policy::ReviewRequired;
        if !was_required_at_landing || !work.starting_policies.contains(&Policy::ReviewRequired) {
            return Ok(false);
        }
        if work.starting_policies.len() == 1 { Ok(true) } else { Err(Unspecified) }
    }
}
