//! What the book says should happen, in a form that is small enough to check by eye.
//!
//! The model shares no code with the program. It keeps one board and one trunk, which is right as
//! long as only one clone is in use between two syncs.

mod card;
mod claims;
mod reviews;
mod work;

use std::collections::BTreeSet;

pub use card::{Card, State, Work};

use super::commands::{Action, Base, Command, Policy, Worker};

/// How a command should end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Success,
    /// Success, from a `start` that claims this card.
    Started(usize),
    Verdict(&'static str),
    /// A refusal with this `error.code`.
    Refused(&'static str),
}

/// The command makes no sense here, or the book does not say what it does. It is not run.
#[derive(Debug)]
pub struct Unspecified;

pub type Prediction<T = Outcome> = Result<T, Unspecified>;

fn specified_if(condition: bool) -> Prediction<()> {
    if condition { Ok(()) } else { Err(Unspecified) }
}

/// A rule that takes several steps to reach. The model notes each use of one, so that a test can
/// show that the runs reach them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    StartOfClaimedCardIsRefused,
    LapsedClaimIsTakenOver,
    PassSurvivesRewrite,
    FailSurvivesRewrite,
    FailSurvivesNewClaim,
    ChangedWorkWaitsForReview,
    FailedWorkIsNotConfirmed,
    WaitingWorkIsNotConfirmed,
    PassConfirmsLandedWork,
    UnreadablePolicyConfirmsNothing,
    NewPolicyConfirmsLandedWork,
    FormerPolicyStillRequiresReview,
    LateRevertReverts,
    EarlyRemovalReverts,
    LateRemovalLeavesDone,
    OldCommitOnlyCloses,
}

impl Rule {
    pub const ALL: [Self; 16] = [
        Self::StartOfClaimedCardIsRefused,
        Self::LapsedClaimIsTakenOver,
        Self::PassSurvivesRewrite,
        Self::FailSurvivesRewrite,
        Self::FailSurvivesNewClaim,
        Self::ChangedWorkWaitsForReview,
        Self::FailedWorkIsNotConfirmed,
        Self::WaitingWorkIsNotConfirmed,
        Self::PassConfirmsLandedWork,
        Self::UnreadablePolicyConfirmsNothing,
        Self::NewPolicyConfirmsLandedWork,
        Self::FormerPolicyStillRequiresReview,
        Self::LateRevertReverts,
        Self::EarlyRemovalReverts,
        Self::LateRemovalLeavesDone,
        Self::OldCommitOnlyCloses,
    ];
}

#[derive(Clone)]
pub struct Model {
    pub cards: Vec<Card>,
    /// The policy on the trunk.
    pub policy: Policy,
    /// Whether every readable policy has a gate. The gate always passes.
    pub has_gate: bool,
    /// The clone that is in use.
    pub clone_number: usize,
    /// How many commands have been applied. It names the branch, file or head that one makes.
    pub step: usize,
    /// The rules that the last command used.
    pub rules_used: BTreeSet<Rule>,
    first_policy: Policy,
    hours: u32,
}

impl Model {
    pub fn new(policy: Policy, has_gate: bool) -> Self {
        Self {
            cards: Vec::new(),
            policy,
            has_gate,
            clone_number: 0,
            step: 0,
            rules_used: BTreeSet::new(),
            first_policy: policy,
            hours: 0,
        }
    }

    /// How a command should end, and the model after it.
    pub fn predict(&self, worker: Worker, command: Command) -> Prediction<(Outcome, Self)> {
        let mut next = self.clone();
        next.step += 1;
        next.rules_used.clear();
        let outcome = next.apply(worker, command)?;
        if command.writes_to_board() && !matches!(outcome, Outcome::Refused(_)) {
            // The book does not say whether `start`, `land` or a repeated `done` renews other claims.
            let may_not_renew = matches!(outcome, Outcome::Started(_))
                || matches!(command, Command::Card(_, Action::Done | Action::Land { .. }));
            specified_if(!may_not_renew || !next.has_lapsed_claim(worker))?;
            next.renew_claims(worker);
        }
        for card in 0..next.cards.len() {
            next.observe(card, command)?;
        }
        Ok((outcome, next))
    }

    fn apply(&mut self, worker: Worker, command: Command) -> Prediction {
        match command {
            Command::Add { after } => self.cards.push(Card::new(after)),
            Command::StartNext => return self.start_next(worker),
            Command::Card(card, action) => return self.act(worker, card, action),
            Command::SetPolicy(policy) => {
                specified_if(policy != self.policy)?;
                self.policy = policy;
            }
            Command::Sync { .. } => self.clone_number = worker.clone_number(),
            Command::Wait { hours } => {
                self.hours += hours;
                for claim in self.cards.iter_mut().filter_map(|card| card.claim.as_mut()) {
                    claim.has_lapsed = true;
                }
            }
            Command::DeleteIndex => {}
        }
        Ok(Outcome::Success)
    }

    fn act(&mut self, worker: Worker, card: usize, action: Action) -> Prediction {
        match action {
            Action::Start(base) => self.start(worker, card, base),
            Action::Note => Ok(Outcome::Success),
            Action::Hold { force } => self.set_aside(worker, card, State::Held, force),
            Action::Release { force } => self.set_aside(worker, card, State::Open, force),
            Action::Drop { force } => self.set_aside(worker, card, State::Dropped, force),
            Action::Reopen => self.reopen(card),
            Action::Commit | Action::Amend | Action::Reword | Action::Rebase => {
                self.change_branch(worker, card, action)
            }
            Action::Done => self.done(worker, card),
            Action::DoneWithOldCommit | Action::DoneWithNoCode => self.close(worker, card, action),
            Action::Review { passed } => self.review(worker, card, passed),
            Action::Verdict => self.verdict(card),
            Action::Land { .. } => self.land(card),
            Action::Merge { .. } => self.merge(card),
            Action::Revert | Action::Remove => self.undo(card, action),
        }
    }

    /// The policy in the commit where a branch begins.
    fn policy_at(&self, base: Base) -> Policy {
        if base == Base::OldTrunk { self.first_policy } else { self.policy }
    }
}
