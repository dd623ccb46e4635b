//! Taking a card and giving it up: "States" and "Claims" in `concepts.md`, and `fleet.md`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Outcome::{Refused, Started, Success};
use super::card::{Card, Change, Claim, State, Work};
use super::{Model, Prediction, Rule, Unspecified, specified_if};
use crate::machine::commands::{Base, Worker};

/// After this many failed tries, `start --next` passes a card over.
const MAX_FAILED_TRIES: u32 = 3;

impl Model {
    pub(super) fn start(&mut self, worker: Worker, number: usize, base: Base) -> Prediction {
        let card = &self.cards[number];
        let blocker = card.after.map(|blocker| &self.cards[blocker]);
        let work = self.new_work(worker, card, base)?;
        // Rework switches to the card's earlier branch, and the model has a new branch for each claim.
        let continues = base == Base::EarlierAttempt && card.state != State::Submitted;
        specified_if(!card.has_failed_review() || continues)?;
        // The book does not say whether a holder who starts again keeps the commits made so far.
        specified_if(!(card.has_lapsed() && card.holder() == Some(worker) && card.has_commits()))?;
        match card.shown().0 {
            State::Open | State::Held | State::Reverted => {}
            State::Started if card.holder() == Some(worker) => return Err(Unspecified),
            State::Started => {
                let mut claims = self.cards.iter().filter_map(|card| card.work.as_ref());
                if claims.any(|work| work.worker.worktree == worker.worktree) {
                    self.rules_used.insert(Rule::StartOfClaimedCardIsRefused);
                }
                return Ok(Refused("claimed"));
            }
            _ => return Ok(Refused("wrong_state")),
        }
        if self.is_blocked(card) {
            return Ok(Refused("blocked"));
        }
        if blocker.is_some_and(|blocker| blocker.state == State::Done) && base != Base::Trunk {
            // The model does not track which landings an earlier attempt's branch has.
            specified_if(base == Base::OldTrunk)?;
            return Ok(Refused("stale_base"));
        }
        // A card with no commits would follow its worktree onto the new branch, and share its work.
        for (other, card) in self.cards.iter().enumerate() {
            let is_here = card.is_claimed_in(worker.worktree);
            specified_if(other == number || !is_here || card.has_own_work())?;
        }

        let card = &mut self.cards[number];
        if card.has_lapsed() && card.holder() != Some(worker) {
            card.failed_tries += 1;
            self.rules_used.insert(Rule::LapsedClaimIsTakenOver);
        }
        card.had_commits |= card.has_commits();
        card.state = State::Started;
        card.claim = Some(Claim { worker, has_lapsed: false });
        card.work = Some(work);
        Ok(Started(number))
    }

    fn new_work(&self, worker: Worker, card: &Card, base: Base) -> Prediction<Work> {
        let mut work = Work {
            worker,
            branch: self.step,
            head: self.step,
            change: Change::new(),
            submission: None,
            landing: None,
            starting_policies: BTreeSet::from([self.policy, self.policy_at(base)]),
            earlier_actors: BTreeSet::new(),
            was_rewritten: false,
            was_dropped: false,
        };
        if base == Base::EarlierAttempt {
            let earlier = card.work.as_ref().ok_or(Unspecified)?;
            specified_if(card.has_commits() && earlier.landing.is_none())?;
            work.head = earlier.head;
            work.change = earlier.change.clone();
            work.starting_policies.extend(&earlier.starting_policies);
            work.earlier_actors = earlier.earlier_actors.clone();
            work.earlier_actors.insert(earlier.worker.actor);
            work.was_rewritten = earlier.was_rewritten;
        }
        Ok(work)
    }

    pub(super) fn is_blocked(&self, card: &Card) -> bool {
        let blocker = card.after.map(|blocker| self.cards[blocker].state);
        !matches!(blocker, None | Some(State::Done | State::Closed))
    }

    /// Takes the ready card that the most cards wait for, and of those the oldest.
    pub(super) fn start_next(&mut self, worker: Worker) -> Prediction {
        let unfinished = || self.cards.iter().filter(|card| !card.state.is_finished());
        specified_if(!unfinished().any(Card::has_failed_review))?;
        let is_ready = |&number: &usize| {
            let card = &self.cards[number];
            let failed_tries = card.failed_tries + u32::from(card.has_lapsed());
            card.shown().0 == State::Open
                && !self.is_blocked(card)
                && failed_tries < MAX_FAILED_TRIES
        };
        let waiting_for = |number| unfinished().filter(|card| card.after == Some(number)).count();
        let ready = (0..self.cards.len()).filter(is_ready);
        match ready.min_by_key(|&number| Reverse(waiting_for(number))) {
            Some(number) => {
                let card = &self.cards[number];
                specified_if(!card.had_commits && !card.has_commits())?;
                self.start(worker, number, Base::Trunk)
            }
            None if unfinished().count() == 0 => Ok(Refused("nothing_left")),
            None => Ok(Refused("nothing_ready")),
        }
    }

    pub(super) fn has_lapsed_claim(&self, worker: Worker) -> bool {
        self.cards.iter().any(|card| card.has_lapsed() && card.is_claimed_in(worker.worktree))
    }

    /// A commit or a write to the board renews every claim of its worktree, even one that has lapsed.
    pub(super) fn renew_claims(&mut self, worker: Worker) {
        for claim in self.cards.iter_mut().filter_map(|card| card.claim.as_mut()) {
            if claim.worker.worktree == worker.worktree {
                claim.has_lapsed = false;
            }
        }
    }

    /// `hold`, `release` or `drop`, according to the state that it leads to.
    pub(super) fn set_aside(
        &mut self,
        worker: Worker,
        number: usize,
        to: State,
        force: bool,
    ) -> Prediction {
        let card = &mut self.cards[number];
        let is_allowed = match to {
            State::Held => !card.state.is_finished() && card.state != State::Landed,
            State::Open => matches!(card.state, State::Started | State::Submitted | State::Held),
            _ => !card.state.is_finished(),
        };
        if !is_allowed {
            return Ok(Refused("wrong_state"));
        }
        // Only work that is under way needs `--force`: not a lapsed claim, nor work that landed.
        let is_claimed = matches!(card.shown().0, State::Started | State::Submitted);
        if is_claimed && !force && !card.is_held_by(worker)? {
            return Ok(Refused("claimed"));
        }
        if card.state == State::Held && to == State::Open {
            card.failed_tries = 0;
        }
        card.vacate(to);
        Ok(Success)
    }

    pub(super) fn reopen(&mut self, number: usize) -> Prediction {
        let card = &mut self.cards[number];
        if matches!(card.state, State::Open | State::Started) {
            // The model does not count the tries that failed reviews cost.
            specified_if(!card.has_failed_review())?;
            let failed_tries = card.failed_tries + u32::from(card.has_lapsed());
            if card.shown().0 != State::Open || failed_tries < MAX_FAILED_TRIES {
                return Ok(Refused("wrong_state"));
            }
        }
        card.failed_tries = 0;
        card.vacate(State::Open);
        Ok(Success)
    }
}
