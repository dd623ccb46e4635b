//! Turns a seed into a list of commands, each with what the model expects of it.
//!
//! A plan depends on the seed and the model alone, so it is the same whatever the program does.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::commands::{ACTORS, Action, Base, Command, Policy, WORKTREES, Worker};
use super::model::{Card, Model, Outcome, State};

const STEPS: usize = 80;
const MAX_CARDS: usize = 8;

pub struct Plan {
    pub seed: u64,
    pub initial: Model,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub worker: Worker,
    pub command: Command,
    pub outcome: Outcome,
    /// The model after the command.
    pub after: Model,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let policy =
            if random.u8(..3) == 0 { Policy::ReviewRequired } else { Policy::ReviewOptional };
        let has_gate = random.u8(..3) > 0;
        let mut plan = Self { seed, initial: Model::new(policy, has_gate), steps: Vec::new() };
        let mut chooser = Chooser { random, card: 0, times_chosen: BTreeMap::new() };
        while plan.steps.len() < STEPS {
            let model = plan.steps.last().map_or(&plan.initial, |step| &step.after);
            plan.steps.extend(chooser.try_steps(model).into_iter().flatten());
        }
        plan
    }
}

fn step(model: &Model, worker: Worker, command: Command) -> Option<Step> {
    let (outcome, after) = model.predict(worker, command).ok()?;
    Some(Step { worker, command, outcome, after })
}

struct Chooser {
    random: Rng,
    /// The card that most commands are aimed at for now, so that some cards get far.
    card: usize,
    /// How often each action has met each state with each outcome.
    times_chosen: BTreeMap<(Action, State, Outcome), u32>,
}

impl Chooser {
    /// Draws a command, and puts a sync before it if its worker is in another clone. Returns `None`
    /// if the model cannot predict it, or if it is passed over for being a repeat.
    fn try_steps(&mut self, model: &Model) -> Option<Vec<Step>> {
        let (worker, command) = self.draw(model);
        let mut steps = Vec::new();
        if worker.clone_number() != model.clone_number {
            steps.push(step(model, worker, Command::Sync { only_fetch: self.random.bool() })?);
        }
        let model = steps.last().map_or(model, |sync| &sync.after);
        let chosen = step(model, worker, command)?;
        if let Command::Card(card, action) = command {
            let (before, after) = (model.cards[card].shown().0, chosen.after.cards[card].shown().0);
            let times = self.times_chosen.entry((action, before, chosen.outcome)).or_default();
            let moves_card_on = before != after || action == Action::Commit;
            if !moves_card_on && self.random.u32(..=*times) > 0 {
                return None;
            }
            *times += 1;
        }
        steps.push(chosen);
        Some(steps)
    }

    fn draw(&mut self, model: &Model) -> (Worker, Command) {
        let anybody = self.worker(model);
        let count = model.cards.len();
        if count == 0 {
            return (anybody, Command::Add { after: None });
        }
        let is_finished = model.cards[self.card].state.is_finished();
        if self.random.u8(..if is_finished { 3 } else { 15 }) == 0 {
            self.card = self.random.usize(..count);
        }
        if self.random.u8(..5) == 0 {
            return (anybody, self.board_command(model));
        }
        let card = &model.cards[self.card];
        if self.random.u8(..5) == 0 {
            return (anybody, Command::Card(self.card, self.any_action()));
        }
        let action = self.likely_action(card);
        let is_for_anybody = matches!(
            action,
            Action::Start(_)
                | Action::Review { .. }
                | Action::Verdict
                | Action::Land { .. }
                | Action::Merge { .. }
                | Action::Revert
                | Action::Remove
                | Action::Reopen
        );
        let holder = card.holder().filter(|_| !is_for_anybody);
        (holder.unwrap_or(anybody), Command::Card(self.card, action))
    }

    /// Mostly somebody in the clone that is in use, and in their usual worktree.
    fn worker(&mut self, model: &Model) -> Worker {
        let worktree = match self.random.u8(..8) {
            0 => self.random.usize(..WORKTREES),
            _ => 2 * model.clone_number + self.random.usize(..2),
        };
        match self.random.u8(..6) {
            0 => Worker { actor: self.random.choice(ACTORS).unwrap(), worktree },
            _ => Worker::at(worktree),
        }
    }

    fn board_command(&mut self, model: &Model) -> Command {
        let count = model.cards.len();
        let after = self.random.bool().then(|| self.random.usize(..count));
        let is_unreadable = model.policy == Policy::Unreadable;
        let mending = if is_unreadable { 12 } else { 2 };
        self.weighted(&[
            (if count < MAX_CARDS { 5 } else { 0 }, Command::Add { after }),
            (3, Command::StartNext),
            (mending, Command::SetPolicy(Policy::ReviewOptional)),
            (mending / 2, Command::SetPolicy(Policy::ReviewRequired)),
            (2, Command::SetPolicy(Policy::Unreadable)),
            (1, Command::Sync { only_fetch: false }),
            // No sum of these is within an hour of seven days, so the model can ignore the seconds
            // that commands take.
            (2, Command::Wait { hours: 5 }),
            (2, Command::Wait { hours: 200 }),
            (2, Command::DeleteIndex),
        ])
    }

    /// Any action at all. Most are refused.
    fn any_action(&mut self) -> Action {
        let flag = self.random.bool();
        self.weighted(&[
            (2, Action::Start(Base::Trunk)),
            (1, Action::Note),
            (2, Action::Done),
            (1, Action::Review { passed: flag }),
            (1, Action::Verdict),
            (1, Action::Land { squash: flag }),
            (1, Action::Hold { force: flag }),
            (1, Action::Release { force: flag }),
            (1, Action::Drop { force: flag }),
            (1, Action::Reopen),
        ])
    }

    /// An action that suits the card's state.
    fn likely_action(&mut self, card: &Card) -> Action {
        let flag = self.random.bool();
        let (pass, fail) = (Action::Review { passed: true }, Action::Review { passed: false });
        let starts = [
            (3, Action::Start(Base::Trunk)),
            (1, Action::Start(Base::OldTrunk)),
            (8, Action::Start(Base::EarlierAttempt)),
            (1, Action::Merge { squash: flag }),
        ];
        match card.state {
            State::Open | State::Held | State::Reverted => self.weighted(&starts),
            State::Started if card.has_lapsed() && self.random.bool() => self.weighted(&starts),
            State::Started if !card.has_commits() => self.weighted(&[
                (14, Action::Commit),
                (1, Action::Done),
                (1, Action::DoneWithOldCommit),
                (1, Action::DoneWithNoCode),
            ]),
            State::Started => self.weighted(&[
                (12, Action::Done),
                (2, Action::Commit),
                (1, Action::Amend),
                (1, Action::Rebase),
                (1, Action::Merge { squash: flag }),
            ]),
            State::Submitted => self.weighted(&[
                (if card.reviews.is_empty() { 6 } else { 2 }, fail),
                (4, pass),
                (4, Action::Verdict),
                (4, Action::Land { squash: flag }),
                (4, Action::Merge { squash: flag }),
                (2, Action::Rebase),
                (1, Action::Reword),
                (2, Action::Amend),
                (1, Action::Commit),
                (2, Action::Done),
                (1, Action::Release { force: false }),
            ]),
            State::Landed => self.weighted(&[
                (5, pass),
                (1, fail),
                (3, Action::Done),
                (1, Action::Revert),
                (1, Action::Reopen),
            ]),
            State::Done => {
                self.weighted(&[(2, Action::Revert), (3, Action::Remove), (3, Action::Note)])
            }
            State::Closed | State::Dropped => Action::Reopen,
        }
    }

    fn weighted<T: Copy>(&mut self, choices: &[(usize, T)]) -> T {
        let tickets =
            choices.iter().flat_map(|&(weight, choice)| std::iter::repeat_n(choice, weight));
        self.random.choice(tickets.collect::<Vec<_>>()).unwrap()
    }
}
