//! One try at one card: run the agent, and believe only the repository.

use std::collections::HashSet;

use super::context::{Context, Outcome};
use super::forbidden::Forbidden;
use super::log::Log;
use super::slot::Slot;
use super::{agent_run, branch, leftovers};
use crate::checkout::set_up_worktree;
use crate::error::{Code, Error, Result};
use crate::evidence::{Cancel, Echo, was_interrupted};
use crate::fleet::agent::Obstacle;
use crate::git::sha;
use crate::model::text::some_of;
use crate::model::{AgentRun, Card, CardId, RunEnding, Seconds, State};
use crate::observe::branches;
use crate::ops::{Board, Notice, WarnOnError, done, drift, state, step};

pub const STOPPED: &str = "the runner was stopped";
/// A workflow that takes more runs than this in one try is going round in circles.
const MOST_RUNS: usize = 30;
/// How long commit hooks may take at the least, and at most once the runner has been told to stop.
const HOOK_GRACE: Seconds = Seconds(10);

/// How a try ends. Its words go on the board, so none of a program's are among them.
pub enum End {
    Submitted,
    /// The card is no longer this slot's: the agent asked a question, or somebody took it.
    Elsewhere,
    /// It counts as a failed try.
    Failed(String),
    /// As `Failed`, in a way that any card would if the agent or git is set up wrongly.
    FailedSuspiciously(String),
    /// It is given back at no cost.
    Released(&'static str, Outcome),
    /// The runner has a question for a person.
    Asks(String),
}

pub struct Attempt<'a> {
    context: &'a Context<'a>,
    slot: &'a Slot,
    id: CardId,
    /// The card as it was when the slot took it.
    pub claimed: Card,
    pub log: Log,
    /// The clone's branches before the agent ran.
    known_branches: HashSet<String>,
    /// What the next brief should say besides what the board knows.
    remarks: Vec<String>,
    had_conflicts: bool,
    /// What the agent last left has been committed, or could not be.
    has_tried_to_commit: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(
        context: &'a Context<'a>,
        slot: &'a Slot,
        board: &Board,
        claimed: Card,
    ) -> Result<Self> {
        Ok(Self {
            context,
            slot,
            id: claimed.id.clone(),
            log: Log::new(&board.project.local, &claimed.id)?,
            claimed,
            known_branches: branch::all(&board.project.repo)?,
            remarks: Vec::new(),
            had_conflicts: false,
            has_tried_to_commit: false,
        })
    }

    fn doing(&self, activity: &str) {
        self.context.doing(self.slot.index, activity);
    }

    fn branch(&self) -> Option<&str> {
        self.claimed.claim.as_ref()?.branch.as_deref()
    }

    /// Merges the trunk into earlier work, since an agent may not be allowed to, and runs `setup`.
    pub fn ready_worktree(&mut self, is_new: bool) -> Result<()> {
        self.doing("setting up");
        self.slot.with_board(self.context, |board| {
            let project = &board.project;
            let repo = &project.repo;
            let tip = project.require_target_tip(self.claimed.target.as_deref())?;
            let head = repo.head()?.commit.unwrap_or(tip);
            if is_new {
                if !repo.reaches(head, tip)? {
                    repo.merge_leaving_conflicts(tip, &project.actor())?;
                }
                repo.reset_submodules()?;
                self.remarks.extend(leftovers::put_back(board, &self.id)?);
            }
            let has_earlier_work = head != tip || !is_new;
            let conflicts = if has_earlier_work {
                leftovers::unresolved(repo, tip, false)?
            } else {
                Vec::new()
            };
            self.had_conflicts = !conflicts.is_empty();
            if self.had_conflicts {
                self.remarks.push(format!(
                    "The trunk is being merged into this work. Resolve the conflicts in {}. \
                     Where a file has no markers, change it, delete it or `git add` it.",
                    some_of(conflicts)
                ));
            }
            match set_up_worktree(repo, &project.policy()?.checkout, Echo::SILENT) {
                // The card's own earlier work may have broken it.
                Err(error) if error.code == Code::Setup && head != tip => {
                    self.remarks.push(error.message);
                    Ok(())
                }
                other => other,
            }
        })
    }

    /// Runs the agent once for each step of the card's workflow, or just once.
    pub fn run_to_end(&mut self) -> Result<End> {
        let mut has_had_second_chance = false;
        for _ in 0..MOST_RUNS {
            if !self.context.may_run() {
                return Ok(End::Released(STOPPED, Outcome::Other));
            }
            let (step, mut brief) = self.slot.with_board(self.context, |board| {
                let id = self.id.as_str();
                Ok((board.card(id)?.step, drift::prime_at_length(board, Some(id))?.text))
            })?;
            self.remarks.drain(..).for_each(|remark| brief += &format!("\n{remark}"));
            self.has_tried_to_commit = false;
            let (run, obstacle) =
                agent_run::run(self.context, self.slot, &self.id, &brief, &mut self.log)?;
            match (obstacle, run.ending) {
                (Some(Obstacle::CannotStart(cause)), _) => {
                    return Err(agent_run::cannot_start(self.context, &cause, &self.log));
                }
                (Some(Obstacle::Limit { until }), _) => {
                    return Ok(End::Released(
                        "its agent hit a usage limit",
                        Outcome::Limited(until),
                    ));
                }
                (None, RunEnding::Exited)
                    if !self.context.options.agent.was_cut_short(run.exit) => {}
                (None, RunEnding::Stopped) => return Ok(End::Released(STOPPED, Outcome::Other)),
                (None, ending) => {
                    let reason = format!("the agent {}", run.ending_in_words());
                    let is_suspicious = ending == RunEnding::Exited && run.tokens() == 0;
                    return Ok(if is_suspicious {
                        End::FailedSuspiciously(reason)
                    } else {
                        End::Failed(reason)
                    });
                }
            }
            let error = match self.slot.with_board(self.context, |board| self.submit(board, &step))
            {
                Ok(Some(end)) => {
                    if matches!(end, End::Submitted) && run.exit != Some(0) {
                        let ending = run.ending_in_words();
                        self.context
                            .say(format!("{}: the agent {ending}, but its work passes", self.id));
                    }
                    return Ok(end);
                }
                Ok(None) => continue,
                Err(error) => error,
            };
            self.log.remark(&error.message);
            if error.code == Code::Uncommitted
                && !was_interrupted()
                && !std::mem::replace(&mut has_had_second_chance, true)
            {
                self.remarks.push(format!("Your work could not be committed: {error}"));
                continue;
            }
            return failure(&run, error);
        }
        Ok(End::Failed(format!("its workflow has not ended after {MOST_RUNS} runs")))
    }

    /// Commits what the agent left, on the card's own branch.
    fn commit(&mut self, board: &mut Board, card: &Card, hook_limit: Seconds) -> Result<()> {
        self.has_tried_to_commit = true;
        if let Some(home) = self.branch() {
            branch::return_to(&board.project.repo, home, &self.known_branches)?;
        }
        let forbidden = Forbidden::new(self.context, board, card)?;
        let options = leftovers::Options {
            forbidden: &forbidden,
            had_conflicts: self.had_conflicts,
            hook_limit,
        };
        leftovers::commit(board, card, options, &mut self.log)
    }

    fn hook_limit(&self) -> Seconds {
        self.context.options.limits.stall.max(HOOK_GRACE)
    }

    /// Commits, and leaves the workflow's step or submits the card. None if another step follows.
    /// `step` is the one that the agent was run for.
    fn submit(&mut self, board: &mut Board, step: &Option<String>) -> Result<Option<End>> {
        let card = board.card(self.id.as_str())?;
        let is_open = matches!(card.state, State::Started | State::Submitted | State::Landed);
        if !is_open || !board.project.has_claimed(&card) {
            return Ok(Some(End::Elsewhere));
        }
        self.doing("committing");
        self.commit(board, &card, self.hook_limit())?;
        self.doing("running the gates");
        let id = Some(card.id.as_str());
        if step::has_steps_left(&*board.project.policy()?, &card)? {
            // The agent may have moved on by itself.
            if card.step != *step || step::next(board, id, None, Echo::SILENT)?.step.is_some() {
                return Ok(None);
            }
        }
        done::done(board, id, &done::Options::default(), Echo::SILENT)?;
        // The slots share one terminal, so each warning must say whose it is.
        for notice in board.take_notices() {
            board.notify(match notice {
                Notice::Warning(error) => {
                    Notice::Warning(Error { message: format!("{}: {error}", self.id), ..error })
                }
                other => other,
            });
        }
        Ok(Some(End::Submitted))
    }

    /// Saves the work, frees the slot, and gives the card back unless it is submitted.
    pub fn finish(mut self, end: End) -> Result<Outcome> {
        let Self { context, slot, .. } = self;
        self.doing("finishing");
        let hook_limit = if was_interrupted() { HOOK_GRACE } else { self.hook_limit() };
        // Work is saved even after Ctrl-C.
        let saving = Cancel::default().install();
        let saved = slot.with_board(context, |board| self.save(board, &end, hook_limit));
        drop(saving);
        match saved {
            Ok(is_all_submitted) => {
                slot.with_board(context, |board| self.give_back(board, end, is_all_submitted))
            }
            Err(error) => {
                self.log.remark(&error.message);
                context.at_home(&slot.actor, |board| {
                    slot.set_aside(board)?;
                    self.give_back(board, end, true)
                })
            }
        }
    }

    /// Returns whether the card has a submission, and that is all of the work.
    fn save(&mut self, board: &mut Board, end: &End, hook_limit: Seconds) -> Result<bool> {
        let card = board.card(self.id.as_str())?;
        if !self.has_tried_to_commit
            && let Err(error) = self.commit(board, &card, hook_limit)
        {
            self.log.remark(&error.message);
        }
        if matches!(card.state, State::Held | State::Open) {
            let claimed = std::slice::from_ref(&self.claimed);
            branches::follow(&board.project, &mut board.store, claimed).warn_on_error(board);
        }
        let is_submitted = matches!(end, End::Submitted);
        let is_wanted =
            is_submitted || card.state == State::Submitted || board.shared_link()?.is_some();
        if let Some(home) = self.branch().filter(|_| is_wanted && card.state != State::Dropped) {
            branch::push(self.context, board, &card, home).warn_on_error(board);
        }
        let head = board.project.repo.head()?.commit.map(sha);
        let has_submitted_head =
            card.submission().is_some_and(|it| Some(&it.head) == head.as_ref());
        // Once the card is given back, another slot may want its branch at any moment.
        leftovers::clear(board, &self.id, &mut self.log)?;
        Ok(is_submitted || has_submitted_head)
    }

    fn give_back(
        &mut self,
        board: &mut Board,
        end: End,
        is_all_submitted: bool,
    ) -> Result<Outcome> {
        let Self { context, id, .. } = &*self;
        let card = board.card(id.as_str())?;
        let worktree = self.claimed.claim.as_ref().and_then(|claim| claim.worktree.as_deref());
        let is_ours = card.is_claimed_in(worktree);
        if is_ours && card.state == State::Submitted && is_all_submitted {
            state::hand_over(board, Some(id.as_str()))?;
            context.say(format!("Submitted {id} {}", card.title));
            return Ok(Outcome::Submitted);
        }
        // The agent may have submitted the card itself, and then have changed it.
        let is_unfinished = is_ours && matches!(card.state, State::Started | State::Submitted);
        let is_suspicious = matches!(end, End::FailedSuspiciously(_));
        match end {
            End::Failed(reason) | End::FailedSuspiciously(reason) if is_unfinished => {
                let with_log = format!("{reason}; see {}", self.log.name());
                let after = state::fail(board, Some(id.as_str()), &with_log, true)?;
                context.say(format!("{id} failed: {reason}; see {}", self.log.path.display()));
                let suspect = is_suspicious.then(|| id.clone());
                Ok(if after.tries > card.tries {
                    Outcome::FailedTry { suspect }
                } else {
                    Outcome::Other
                })
            }
            End::Asks(question) if is_unfinished => {
                state::hold_for_runner(board, id, &question)?;
                context.update_history(id, |history| *history = Default::default());
                context.say(format!("{id} needs a person: {question}"));
                Ok(Outcome::Other)
            }
            End::Released(reason, outcome) => {
                if let Outcome::Limited(_) = outcome {
                    context.update_history(id, |history| history.takes -= 1);
                }
                if is_unfinished {
                    state::release(board, Some(id.as_str()), Some(reason), true)?;
                    context.say(format!("{id} is given back: {reason}"));
                }
                Ok(outcome)
            }
            _ if card.tries > self.claimed.tries => {
                context.say(format!("{id} failed: its agent gave it back"));
                Ok(Outcome::FailedTry { suspect: None })
            }
            _ => {
                if card.state == State::Held {
                    context.update_history(id, |history| *history = Default::default());
                }
                context.say(format!("{id} is {}", card.state_in_words()));
                Ok(Outcome::Other)
            }
        }
    }
}

/// How a try ends whose work was not submitted. An error that is no fault of the work stays an error.
fn failure(run: &AgentRun, error: Error) -> Result<End> {
    let reason = |what| format!("the agent {}, and {what}", run.ending_in_words());
    match error.code {
        _ if was_interrupted() => Err(error),
        Code::NoWork if run.exit != Some(0) => Ok(End::FailedSuspiciously(reason("left no work"))),
        Code::NoWork => Ok(End::Failed(reason("left no work"))),
        Code::GateFailed => Ok(End::Failed(reason("its work failed a gate"))),
        Code::Setup => Ok(End::Failed(reason("`setup` fails with its work"))),
        Code::Uncommitted | Code::Untracked => {
            Ok(End::FailedSuspiciously(reason("its work could not be committed")))
        }
        Code::Git
        | Code::Io
        | Code::ReadOnly
        | Code::Policy
        | Code::NoTrunk
        | Code::NewerFormat
        | Code::DamagedIndex
        | Code::Internal
        | Code::Remote => Err(error),
        _ => Ok(End::Failed(error.message)),
    }
}
