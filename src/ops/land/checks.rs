//! Running on a merge what must pass before it becomes the trunk.
//!
//! The trunk's gates run first. If the merge changes the policy, what it changes runs next, since
//! that would otherwise run for the first time on the trunk. By then the card has passed all that
//! landing needs, so this lets it run no command that landing would not.

use std::rc::Rc;

use super::merges::Merge;
use super::queue::Queue;
use super::refusals;
use crate::error::{Code, Error, Result};
use crate::evidence::{runs_on, was_interrupted};
use crate::git::{Oid, sha};
use crate::model::policy::{FILE, Policy};
use crate::model::rules::confirmation::edits_policy;
use crate::model::rules::proof::TreeRuns;
use crate::model::rules::review::{self, Reviewed};
use crate::model::text::count;
use crate::model::{Action, Card, Stage};
use crate::ops::gates::{Blame, Gates, NamedGate, Recorded, failure, unless_interrupted};
use crate::queue::{Purpose, SETUP, Tested};

enum Failure {
    Gate(Box<Recorded>),
    Checkout(Error),
}

/// The checks of one branch.
pub struct Checks<'a, 'b> {
    pub queue: &'a mut Queue<'b>,
    /// The trunk's.
    pub policy: &'a Policy,
    pub branch: String,
}

impl Checks<'_, '_> {
    /// Tests the last of `merges`, none of which has landed.
    pub fn test(
        &mut self,
        merges: &[Merge],
        must_pass: &[String],
        purpose: Purpose<'_>,
    ) -> Result<Tested> {
        let Some(last) = merges.last() else { return Ok(Tested::Passed(Vec::new())) };
        let new_policy = self.policy_brought_by(last)?;
        let mut policy = self.policy.clone();
        if let Some(new) = new_policy.as_deref().filter(|_| purpose == Purpose::Mend) {
            adopt_repairs(&mut policy, new, must_pass, &last.candidate.card);
        }
        let required = self.required(&policy, merges, must_pass)?;
        if !required.is_empty() {
            self.announce(merges);
        }
        let blamed = if let Purpose::Blame(gate) = purpose { Some(gate) } else { None };
        let needs_checkout = !required.is_empty() || must_pass.iter().any(|name| name == SETUP);
        let mut passed: Vec<_> = required.iter().map(|&(name, _)| name.to_owned()).collect();
        if needs_checkout {
            match self.run(&policy, &required, last, blamed)? {
                None => passed.push(SETUP.to_owned()),
                Some(Failure::Gate(run)) => {
                    self.queue.has_news |= blamed.is_some();
                    return Ok(Tested::Failed(run.evidence.name().to_owned()));
                }
                Some(failure) => return self.fail(last, failure, "merged with the trunk", blamed),
            }
        }
        let Some(new) = new_policy else { return Ok(Tested::Passed(passed)) };
        let has_new_checkout = new.checkout != policy.checkout;
        let is_changed =
            |gate: &NamedGate<'_>| has_new_checkout || !policy.gates().any(|old| old == *gate);
        let changed: Vec<_> = new.gates().filter(is_changed).collect();
        if (has_new_checkout || !changed.is_empty())
            && let Some(failure) = self.run(&new, &changed, last, None)?
        {
            return self.fail(last, failure, &format!("under its own {FILE}"), blamed);
        }
        Ok(Tested::Passed(passed))
    }

    /// Runs one gate on the branch's tip, and says whether it passed.
    pub fn test_tip(&mut self, tip: Oid, gate: &str) -> Result<bool> {
        let echo = self.queue.options.echo;
        let policy = self.policy;
        let mut gates = Gates { board: self.queue.board, policy, card: None, blame: None, echo };
        let passed = if gate == SETUP {
            gates.set_up(tip, Stage::Trunk).map(|()| true)
        } else {
            self.queue.has_news = true;
            let run = gates.run_on_trunk(tip, policy.gate(gate)?);
            run.and_then(unless_interrupted).map(|run| run.evidence.passed)
        };
        match passed {
            Err(error) if error.code == Code::Setup && !was_interrupted() => {
                self.queue.setup_failures.insert(tip, error);
                Ok(false)
            }
            passed => passed,
        }
    }

    /// The first of the `red` gates that an earlier `land` has seen fail on this merge.
    pub fn known_failure(&self, merge: &Merge, red: &[String]) -> Result<Option<String>> {
        let runs = self.runs_on(merge)?;
        let has_failed =
            |name: &&String| self.policy.gate(name).is_ok_and(|it| last_failed(&runs, it));
        Ok(red.iter().find(has_failed).cloned())
    }

    fn runs_on(&self, merge: &Merge) -> Result<TreeRuns> {
        let board = &*self.queue.board;
        let tree = sha(board.project.repo.commit(merge.commit)?.tree);
        board.store.read(|view| runs_on(&board.project.repo, view, &tree, &[]))
    }

    /// The policy that the trunk will have, if the merge changes it.
    fn policy_brought_by(&self, merge: &Merge) -> Result<Option<Rc<Policy>>> {
        if merge.candidate.card.present_target().is_some() || !edits_policy(&merge.paths) {
            return Ok(None);
        }
        self.queue.board.project.policy_in(merge.commit, "the merge").policy().map(Some)
    }

    /// The gates that `must_pass`, and then those that apply to a merge, that have sent one of the
    /// cards back before, or that have failed on this very tree.
    fn required<'p>(
        &self,
        policy: &'p Policy,
        merges: &[Merge],
        must_pass: &[String],
    ) -> Result<Vec<NamedGate<'p>>> {
        let mut wanted = must_pass.to_vec();
        for Merge { paths, candidate, .. } in merges {
            let card = &candidate.card;
            let applying = policy.gates_for(paths, card.criteria_due());
            wanted.extend(applying.into_iter().map(|(name, _)| name.to_owned()));
            if card.tries > 0 {
                wanted.extend(self.failed_on_earlier_merges(card)?);
            }
        }
        let runs = merges.last().map(|last| self.runs_on(last)).transpose()?;
        let is_required = |&gate: &NamedGate<'_>| {
            wanted.iter().any(|name| name == gate.0)
                || runs.iter().any(|runs| last_failed(runs, gate))
        };
        let mut required: Vec<_> = policy.gates().filter(is_required).collect();
        required.sort_by_key(|(name, _)| {
            must_pass.iter().position(|it| it == name).unwrap_or(usize::MAX)
        });
        Ok(required)
    }

    fn failed_on_earlier_merges(&self, card: &Card) -> Result<Vec<String>> {
        let records = self.queue.board.store.read(|view| view.events_but_notes(&card.id))?;
        let gates = records.into_iter().filter_map(|record| match record.event.action {
            Action::Evidence(run) if run.stage == Stage::Merge && !run.passed => run.gate,
            _ => None,
        });
        Ok(gates.collect())
    }

    fn announce(&self, merges: &[Merge]) {
        let Some(progress) = &self.queue.progress else { return };
        let cards = match merges {
            [merge] => merge.candidate.card.id.to_string(),
            _ => count(merges.len(), "card"),
        };
        self.queue.say(format!("Testing {cards} on {} ({progress})", self.branch));
    }

    /// Sets up a checkout of the merge, and runs `gates` there up to the first that fails.
    fn run(
        &mut self,
        policy: &Policy,
        gates: &[NamedGate<'_>],
        merge: &Merge,
        blamed: Option<&str>,
    ) -> Result<Option<Failure>> {
        let blame = blamed.map(|gate| Blame { submission: &merge.candidate.submission, gate });
        let card = Some(&merge.candidate.card.id);
        let echo = self.queue.options.echo;
        let mut runner = Gates { board: self.queue.board, policy, card, blame, echo };
        let failed = if gates.is_empty() {
            runner.set_up(merge.commit, Stage::Merge).map(|()| None)
        } else {
            runner.run_afresh(gates, merge.commit, Stage::Merge, false)
        };
        match failed {
            Ok(run) => Ok(run.map(|run| Failure::Gate(Box::new(run)))),
            // A card can also have a file that git cannot write, or a submodule that is nowhere.
            Err(error) if matches!(error.code, Code::Setup | Code::Git) && !was_interrupted() => {
                Ok(Some(Failure::Checkout(error)))
            }
            Err(error) => Err(error),
        }
    }

    /// For a failure that no evidence puts on the card. `place` begins the reason for it.
    fn fail(
        &mut self,
        merge: &Merge,
        failed: Failure,
        place: &str,
        blamed: Option<&str>,
    ) -> Result<Tested> {
        let (gate, reason, error) = match failed {
            Failure::Gate(run) => {
                let name = run.evidence.name();
                let reason =
                    format!("gate {name} fails, as `git board output --event {}` shows", run.id);
                // The trunk cannot be tested with a gate that it lacks.
                let gate = self.policy.gate(name).map_or(SETUP, |(name, _)| name);
                (gate, reason, failure(&run))
            }
            Failure::Checkout(error) => {
                let reason = if error.code == Code::Setup {
                    "the checkout's setup fails"
                } else {
                    "it cannot be checked out"
                };
                let hint = refusals::by_reason(&merge.candidate.card, reason).hint;
                (SETUP, reason.to_owned(), Error { hint, ..error })
            }
        };
        if blamed == Some(gate) {
            let error = Error { message: format!("{place}, {error}"), ..error };
            self.queue.send_back(&merge.candidate.card, &format!("{place}, {reason}"), error)?;
        }
        Ok(Tested::Failed(gate.to_owned()))
    }
}

fn last_failed(runs: &TreeRuns, (name, gate): NamedGate<'_>) -> bool {
    runs.latest_try(name, gate).is_some_and(|run| !run.evidence.passed)
}

/// Puts into the trunk's `policy` a card's repairs of the commands that are `red`, which could never
/// pass otherwise. The trunk's gates still judge a new set-up. Nothing but a review judges a new gate.
fn adopt_repairs(policy: &mut Policy, new: &Policy, red: &[String], card: &Card) {
    if red.iter().any(|name| name == SETUP) {
        policy.checkout.clone_from(&new.checkout);
    }
    if matches!(review::of_submission(card), Reviewed::Passed(_)) {
        let is_red = |name: &str| red.iter().any(|red| red == name);
        policy
            .gates
            .retain(|name, gate| !is_red(name.as_str()) || new.gates.get(name) == Some(gate));
    }
}
