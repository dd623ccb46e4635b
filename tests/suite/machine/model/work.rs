//! Making, submitting, merging and undoing work: `concepts.md` and `landing.md`.

use super::Outcome::{Refused, Success};
use super::card::{Claim, Landing, State};
use super::{Model, Prediction, Rule, Unspecified, specified_if};
use crate::machine::commands::{Action, Policy, Worker};

/// Work that is undone within this time of landing is reverted, whatever the commit says.
const SEVEN_DAYS_IN_HOURS: u32 = 7 * 24;

impl Model {
    /// A commit, an amend, a reword or a rebase.
    pub(super) fn change_branch(
        &mut self,
        worker: Worker,
        number: usize,
        action: Action,
    ) -> Prediction {
        // The book does not say how soon a commit renews a lapsed claim where there are no hooks.
        specified_if(worker.has_hooks() || !self.has_lapsed_claim(worker))?;
        self.renew_claims(worker);
        let card = &mut self.cards[number];
        specified_if(matches!(card.state, State::Started | State::Submitted))?;
        specified_if(card.holder() == Some(worker))?;
        specified_if(action == Action::Commit || card.has_commits())?;
        let work = card.work.as_mut().unwrap();
        let was_current = work.current_submission().is_some();
        work.head = self.step;
        if matches!(action, Action::Commit | Action::Amend) {
            work.change.insert(self.step);
        }
        if action == Action::Rebase {
            work.starting_policies.insert(self.policy);
        }
        if action != Action::Commit {
            work.was_rewritten = true;
            // A submission follows a rewrite of its branch, and not a new commit.
            if let Some(submission) = &mut work.submission {
                specified_if(was_current)?;
                submission.is_proven &= submission.change == work.change;
                submission.change = work.change.clone();
                submission.head = work.head;
            }
        }
        Ok(Success)
    }

    pub(super) fn done(&mut self, worker: Worker, number: usize) -> Prediction {
        let card = &mut self.cards[number];
        let refusal = match card.state {
            // Anybody may submit work that has landed, in its worker's name.
            State::Landed => {
                card.is_held_by(worker)?;
                None
            }
            State::Started | State::Submitted if !card.is_held_by(worker)? => {
                Some(if card.has_lapsed() { "wrong_state" } else { "claimed" })
            }
            State::Started | State::Submitted => (!card.has_commits()).then_some("no_work"),
            State::Done | State::Reverted => return Err(Unspecified),
            _ => Some("wrong_state"),
        };
        if self.policy == Policy::Unreadable {
            // The book does not say which of two refusals comes first.
            specified_if(refusal.is_none())?;
            return Ok(Refused("policy"));
        }
        if let Some(code) = refusal {
            return Ok(Refused(code));
        }
        if card.state == State::Started {
            card.state = State::Submitted;
        }
        let work = card.work.as_mut().unwrap();
        let is_repeat =
            work.current_submission().is_some_and(|old| old.is_proven || !self.has_gate);
        if !is_repeat {
            work.submit(work.worker.actor);
            work.landing.iter_mut().for_each(|landing| landing.has_unchecked_commits = false);
        }
        Ok(Success)
    }

    /// The holder finishes a card that has no commits, on their own word.
    pub(super) fn close(&mut self, worker: Worker, number: usize, action: Action) -> Prediction {
        let card = &mut self.cards[number];
        specified_if(card.state == State::Started && card.holder() == Some(worker))?;
        specified_if(!card.has_commits() && self.policy != Policy::Unreadable)?;
        if action == Action::DoneWithOldCommit {
            self.rules_used.insert(Rule::OldCommitOnlyCloses);
        }
        card.vacate(State::Closed);
        Ok(Success)
    }

    /// The card's latest branch reaches the trunk. `observe` then decides whether that makes it done.
    pub(super) fn merge(&mut self, number: usize) -> Prediction {
        specified_if(!self.shares_worktree_unsubmitted(number))?;
        let card = &mut self.cards[number];
        specified_if(matches!(card.state, State::Open | State::Started | State::Submitted))?;
        specified_if(card.has_commits())?;
        let work = card.work.as_mut().unwrap();
        specified_if(work.landing.is_none() && !work.was_dropped)?;
        if work.current_submission().is_none() {
            // Only the clone that made unsubmitted commits is sure to know whose they are.
            specified_if(work.worker.clone_number() == self.clone_number)?;
        }
        let has_checks =
            self.has_gate || self.policy != Policy::ReviewOptional || !card.reviews.is_empty();
        let is_outdated = work.submission.is_some() && work.current_submission().is_none();
        let has_unchecked_commits = is_outdated && has_checks;
        work.landing = Some(Landing {
            hour: self.hours,
            policy: self.policy,
            is_undone: false,
            has_unchecked_commits,
        });
        // Work that lands after its claim has ended gets a claim in its maker's name.
        card.claim = Some(Claim { worker: work.worker, has_lapsed: false });
        card.state = State::Landed;
        Ok(Success)
    }

    /// Whether this card and another are both claimed in one worktree, and neither is submitted. The
    /// book does not say whose commits are whose then, and the program waits for `done` to tell it.
    fn shares_worktree_unsubmitted(&self, number: usize) -> bool {
        let card = &self.cards[number];
        let Some(holder) = card.holder().filter(|_| card.submission().is_none()) else {
            return false;
        };
        let here = self.cards.iter().filter(|card| card.is_claimed_in(holder.worktree));
        here.filter(|card| card.submission().is_none()).count() > 1
    }

    /// A revert, or a silent removal.
    pub(super) fn undo(&mut self, number: usize, action: Action) -> Prediction {
        let card = &mut self.cards[number];
        specified_if(matches!(card.state, State::Done | State::Landed))?;
        let landing = card.work.as_mut().unwrap().landing.as_mut().unwrap();
        specified_if(!landing.is_undone)?;
        landing.is_undone = true;
        let is_late = self.hours - landing.hour > SEVEN_DAYS_IN_HOURS;
        if action == Action::Remove && is_late {
            specified_if(card.state == State::Done)?;
            self.rules_used.insert(Rule::LateRemovalLeavesDone);
            return Ok(Success);
        }
        if action == Action::Remove {
            self.rules_used.insert(Rule::EarlyRemovalReverts);
        } else if is_late {
            self.rules_used.insert(Rule::LateRevertReverts);
        }
        card.state = State::Reverted;
        Ok(Success)
    }
}
