//! One try at one card: claim it, run the agent, and believe only the repository.

use std::sync::atomic::Ordering;
use std::time::Instant;

use super::context::{Context, LEASE, Message, Outcome};
use super::leftovers;
use super::log::Log;
use super::slot::{Slot, recover};
use super::survey;
use crate::checkout::set_up_worktree;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::evidence::{Echo, was_interrupted};
use crate::fleet::agent::{Obstacle, Report};
use crate::fleet::process::{self, Run};
use crate::git::{Network, Push, PushKind, Pushed, Repo};
use crate::model::text::{brief, some_of};
use crate::model::{Action, AgentRun, Card, CardId, RunEnding, State, limits};
use crate::observe::branches;
use crate::ops::start::{self, Target};
use crate::ops::{Board, WarnOnError, done, drift, state, step, sync};

/// The exit code by which any command says that it has hit a usage limit: `EX_TEMPFAIL`.
const TRY_LATER: i32 = 75;
/// A shell's exit codes for a command that it cannot run or find.
const CANNOT_RUN: [i32; 2] = [126, 127];

/// How a try ends.
enum End {
    Submitted,
    /// The card is no longer this slot's: the agent asked a question, or somebody took it.
    Elsewhere,
    /// It counts as a failed try. The reason goes on the board, so no program's words are in it.
    Failed(String),
    /// It is given back at no cost.
    Released(&'static str, Outcome),
}

/// Goes on with the card that the slot has, or else claims the next.
pub fn work(context: &Context<'_>, slot: &Slot) -> Result<Outcome> {
    slot.prepare(context)?;
    let claimed = slot.with_board(context, |board| {
        let Some((card, is_new)) = claim(context, board)? else { return Ok(None) };
        Ok(Some((Log::new(&board.project.local, &card.id)?, card, is_new)))
    })?;
    let Some((log, card, is_new)) = claimed else { return Ok(Outcome::NothingReady) };
    let worktree = card.claim.as_ref().and_then(|claim| claim.worktree.clone());
    let title = card.title.clone();
    context.say(format!("{} took {} {title}", slot.actor, card.id));
    context.send(Message::Claimed { slot: slot.index, card: card.id.clone(), title, worktree });

    let mut attempt = Attempt::new(context, slot, card, log);
    let end = attempt.ready_worktree(is_new).and_then(|()| attempt.run_to_end());
    match end {
        Ok(end) => attempt.finish(end),
        Err(_) if was_interrupted() => attempt.finish(End::Released(STOPPED, Outcome::Other)),
        Err(error) => {
            attempt.log.remark(&error.message);
            attempt.finish(End::Released("the runner could not go on", Outcome::Other))?;
            Err(error)
        }
    }
}

/// Gives back the card that a killed runner left in a slot which this one does not use.
pub fn abandon(context: &Context<'_>, slot: &Slot) -> Result<()> {
    let left = slot.with_board(context, |board| {
        recover(board)?;
        let Some(card) = started_here(board)? else { return Ok(None) };
        Ok(Some((Log::new(&board.project.local, &card.id)?, card)))
    })?;
    let Some((log, card)) = left else { return Ok(()) };
    Attempt::new(context, slot, card, log).finish(End::Released(STOPPED, Outcome::Other)).map(drop)
}

const STOPPED: &str = "the runner was stopped";

fn started_here(board: &Board) -> Result<Option<Card>> {
    Ok(board.claimed_here()?.into_iter().find(|card| card.state == State::Started))
}

/// Also says whether the claim is new, and not one that a killed runner left.
fn claim(context: &Context<'_>, board: &mut Board) -> Result<Option<(Card, bool)>> {
    let repo = board.project.repo.clone();
    if let Some(card) = started_here(board)? {
        let branch = card.claim.as_ref().and_then(|claim| claim.branch.as_ref());
        if repo.head()?.branch.as_ref() == branch || repo.is_mid_sequence() {
            return Ok(Some((card, false)));
        }
        // The kill came before its branch was checked out.
        state::release(board, Some(card.id.as_str()), Some(STOPPED), false)?;
    }
    if repo.head()?.branch.is_some() {
        let last = board.project.last_card();
        match last.map(|id| Log::new(&board.project.local, &id)).transpose()? {
            Some(mut log) => leftovers::clear(&repo, &mut log)?,
            None => repo.detach()?,
        }
    }
    let (filter, skips) = survey::wanted(context.options);
    let options = start::Options {
        lease: LEASE,
        own_branch: true,
        skips,
        fetch: false,
        ..Default::default()
    };
    match start::start(board, &Target::Next(filter), options) {
        Ok(started) => Ok(Some((started.card.into_stored(), true))),
        Err(error)
            if matches!(
                error.code,
                Code::NothingReady | Code::NothingLeft | Code::Busy | Code::StaleBase
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

struct Attempt<'a> {
    context: &'a Context<'a>,
    slot: &'a Slot,
    id: CardId,
    /// The card as it was when the slot took it.
    claimed: Card,
    log: Log,
    /// What the next brief should say besides what the board knows.
    remarks: Vec<String>,
}

impl<'a> Attempt<'a> {
    fn new(context: &'a Context<'a>, slot: &'a Slot, claimed: Card, log: Log) -> Self {
        Self { context, slot, id: claimed.id.clone(), claimed, log, remarks: Vec::new() }
    }

    fn doing(&self, activity: &str) {
        self.context.doing(self.slot.index, activity);
    }

    /// Merges the trunk into earlier work, since an agent may not be allowed to, and runs `setup`.
    fn ready_worktree(&mut self, is_new: bool) -> Result<()> {
        self.doing("setting up");
        self.slot.with_board(self.context, |board| {
            let project = &board.project;
            let repo = &project.repo;
            let tip =
                project.require_target_tip(board.card(self.id.as_str())?.target.as_deref())?;
            let head = repo.head()?.commit.unwrap_or(tip);
            if is_new && !repo.reaches(head, tip)? {
                let conflicts = repo.merge_leaving_conflicts(tip, &project.actor())?;
                if !conflicts.is_empty() {
                    self.remarks.push(format!(
                        "The trunk is being merged into this work. Resolve the conflicts in {}.",
                        some_of(conflicts)
                    ));
                }
            }
            repo.check_out_submodules(None)?;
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
    fn run_to_end(&mut self) -> Result<End> {
        let mut has_had_second_chance = false;
        loop {
            if !self.context.may_run() {
                return Ok(End::Released(STOPPED, Outcome::Other));
            }
            let (run, obstacle) = self.run_agent()?;
            match (obstacle, run.ending) {
                (Some(Obstacle::CannotStart(cause)), _) => return Err(self.cannot_start(&cause)),
                (Some(Obstacle::Limit { until }), _) => {
                    return Ok(End::Released(
                        "its agent hit a usage limit",
                        Outcome::Limited(until),
                    ));
                }
                (None, RunEnding::Exited) => {}
                (None, RunEnding::Stopped) => return Ok(End::Released(STOPPED, Outcome::Other)),
                (None, _) => {
                    return Ok(End::Failed(format!("the agent {}", run.ending_in_words())));
                }
            }
            let error = match self.slot.with_board(self.context, |board| self.submit(board)) {
                Ok(Some(end)) => return Ok(end),
                Ok(None) => continue,
                Err(error) => error,
            };
            self.log.remark(&error.message);
            if error.code == Code::Uncommitted
                && !std::mem::replace(&mut has_had_second_chance, true)
            {
                self.remarks.push(format!("Your work could not be committed: {error}"));
                continue;
            }
            return failure(&run, error).map(End::Failed);
        }
    }

    fn cannot_start(&self, cause: &str) -> Error {
        let message = format!("{} cannot start: {cause}", self.context.options.agent.name());
        Error::new(Code::Agent, message)
            .hint(format!("no card is charged a try; {} has its output", self.log.path.display()))
    }

    /// Runs the agent, and records that.
    fn run_agent(&mut self) -> Result<(AgentRun, Option<Obstacle>)> {
        let Self { context, slot, .. } = *self;
        let agent = context.options.agent;
        let mut text = slot
            .with_board(context, |board| drift::prime_at_length(board, Some(self.id.as_str())))?
            .text;
        for remark in self.remarks.drain(..) {
            text += &format!("\n{remark}");
        }
        self.log.remark(&format!("The brief:\n{text}\n== The agent:"));
        let worktree = Repo::open_own_worktree(&slot.path)?;
        let head_before = worktree.head()?.commit;
        let mut launch = agent.launch(&worktree, &text)?;
        launch
            .command
            .envs([("GIT_BOARD_CARD", self.id.as_str()), ("GIT_BOARD_ACTOR", &slot.actor)]);
        launch.command.env("GIT_BOARD_SLOT", slot.index.to_string());

        self.doing("working");
        let began = Instant::now();
        let mut report = Report::default();
        let mut last_line = String::new();
        let run =
            Run { launch, worktree: &worktree, tag: &slot.tag, limits: context.options.limits };
        let ended = process::run(run, &mut |_, line| {
            self.log.printed(line);
            last_line = brief(line);
            agent.read(line, &mut report);
            if let Some(activity) = report.activity.take() {
                context.doing(slot.index, &brief(&activity));
            }
        });
        let (mut ending, exit) = ended.map_err(|cause| self.cannot_start(&cause.to_string()))?;
        agent.finish(&worktree, &mut report);
        if exit == Some(TRY_LATER) {
            report.obstacle.get_or_insert(Obstacle::Limit { until: None });
        } else if exit.is_some_and(|code| CANNOT_RUN.contains(&code))
            && worktree.head()?.commit == head_before
            && worktree.status()?.is_clean()
        {
            report.obstacle.get_or_insert(Obstacle::CannotStart(last_line));
        }
        if let Some(Obstacle::Limit { .. }) = report.obstacle {
            ending = RunEnding::Limited;
        }
        let run = AgentRun {
            agent: agent.name().to_owned(),
            model: report
                .model
                .map(|model| crate::model::text::head(&model, limits::WORD).to_owned()),
            input_tokens: report.input_tokens,
            output_tokens: report.output_tokens,
            cost: report.cost.filter(|cost| cost.is_finite() && *cost >= 0.0),
            millis: env::millis_since(began),
            ending,
            exit,
        };
        self.log.remark(&format!("It {}.", run.ending_in_words()));
        context.tokens.fetch_add(run.tokens(), Ordering::SeqCst);
        context.send(Message::Ran(run.clone()));
        slot.with_board(context, |board| {
            let action = Action::Run(Box::new(run.clone()));
            board.write_as(&board.project.observer()?, |_, it| it.push(&self.id, action.clone()))
        })?;
        Ok((run, report.obstacle))
    }

    /// The card, while this slot has it and it is not on the trunk.
    fn card(&self, board: &Board) -> Result<Option<Card>> {
        let card = board.card(self.id.as_str())?;
        let is_open = matches!(card.state, State::Started | State::Submitted | State::Landed);
        Ok((is_open && board.project.has_claimed(&card)).then_some(card))
    }

    /// Commits, and leaves the workflow's step or submits the card. None if another step follows.
    fn submit(&mut self, board: &mut Board) -> Result<Option<End>> {
        let Some(card) = self.card(board)? else { return Ok(Some(End::Elsewhere)) };
        leftovers::commit(board, &card, &mut self.log)?;
        self.doing("running the gates");
        let id = Some(card.id.as_str());
        if step::has_steps_left(&*board.project.policy()?, &card)?
            && step::next(board, id, None, Echo::SILENT)?.step.is_some()
        {
            return Ok(None);
        }
        done::done(board, id, &done::Options::default(), Echo::SILENT)?;
        Ok(Some(End::Submitted))
    }

    /// Saves the work, frees the slot, and gives the card back unless it is submitted.
    fn finish(mut self, end: End) -> Result<Outcome> {
        let Self { context, slot, .. } = self;
        self.doing("finishing");
        slot.with_board(context, |board| {
            let repo = board.project.repo.clone();
            let card = board.card(self.id.as_str())?;
            let is_submitted = matches!(end, End::Submitted);
            // The agent may have submitted the card itself, and then have been stopped.
            if !is_submitted
                && card.state != State::Submitted
                && let Err(error) = leftovers::commit(board, &card, &mut self.log)
            {
                self.log.remark(&error.message);
            }
            if matches!(card.state, State::Held | State::Open) {
                let claimed = std::slice::from_ref(&self.claimed);
                branches::follow(&board.project, &mut board.store, claimed).warn_on_error(board);
            }
            if card.state != State::Dropped {
                push_branch(board, &card, is_submitted).warn_on_error(board);
            }
            // Once the card is given back, another slot may want its branch at any moment.
            leftovers::clear(&repo, &mut self.log)?;
            self.give_back(board, end)
        })
    }

    fn give_back(&mut self, board: &mut Board, end: End) -> Result<Outcome> {
        let Self { context, id, .. } = &*self;
        let card = board.card(id.as_str())?;
        let is_started = card.state == State::Started && board.project.has_claimed(&card);
        match end {
            End::Failed(reason) if is_started => {
                let after = state::fail(board, Some(id.as_str()), &reason, false)?;
                context.say(format!("{id} failed: {reason}; see {}", self.log.path.display()));
                Ok(if after.tries > card.tries { Outcome::FailedTry } else { Outcome::Other })
            }
            End::Released(reason, outcome) if is_started => {
                state::release(board, Some(id.as_str()), Some(reason), false)?;
                context.say(format!("{id} is given back: {reason}"));
                Ok(outcome)
            }
            _ if card.state == State::Submitted && board.project.has_claimed(&card) => {
                state::hand_over(board, Some(id.as_str()))?;
                context.say(format!("Submitted {id} {}", card.title));
                Ok(Outcome::Submitted)
            }
            End::Released(_, outcome) => Ok(outcome),
            _ => {
                context.say(format!("{id} is {}", card.state_in_words()));
                Ok(Outcome::Other)
            }
        }
    }
}

/// The reason for a failed try. An error that is no fault of the card's work stays an error.
fn failure(run: &AgentRun, error: Error) -> Result<String> {
    let agent = format!("the agent {}", run.ending_in_words());
    match error.code {
        _ if was_interrupted() => Err(error),
        Code::NoWork => Ok(format!("{agent}, and left no work")),
        Code::GateFailed => Ok(format!("{agent}, and its work failed a gate")),
        Code::Setup => Ok(format!("{agent}, and `setup` fails with its work")),
        Code::Uncommitted | Code::Untracked => {
            Ok(format!("{agent}, and its work could not be committed"))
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
        _ => Ok(error.message),
    }
}

/// Pushes submitted work, and on a shared board unfinished work too, which another clone may resume.
fn push_branch(board: &Board, card: &Card, is_submitted: bool) -> Result<()> {
    let project = &board.project;
    let repo = &project.repo;
    let head = repo.head()?;
    let branch = head
        .branch
        .filter(|branch| crate::ops::lookup::card_of_branch(branch) == Some(card.id.as_str()));
    let (Some(branch), Some(commit)) = (branch, head.commit) else { return Ok(()) };
    let target = project.target(card.present_target())?;
    let has_work = !target.tip.map_or(Ok(false), |tip| repo.reaches(tip, commit))?;
    if !has_work || board.is_offline() || !is_submitted && board.shared_link()?.is_none() {
        return Ok(());
    }
    let Some(remote) = target.branch_remotes(repo, &branch).into_iter().next() else {
        return Ok(());
    };
    let expected = repo.remote_tip(&remote, &branch)?;
    // A suggestion that was accepted on the forge is merged in when the pull request is updated.
    if let Some(tip) =
        expected.filter(|_| project.policy().is_ok_and(|it| it.lands_by_pull_request()))
        && crate::ops::pulls::has_others_commits(board, card, &branch, tip, commit)?
    {
        return Ok(());
    }
    let push = Push {
        kind: PushKind::Code,
        remote: &remote,
        target: &format!("refs/heads/{branch}"),
        expected,
        commit,
        network: Network::within(sync::NETWORK_LIMIT * 10),
    };
    match repo.push(&push)? {
        Pushed::Accepted => Ok(()),
        Pushed::LostRace(_) => {
            Err(Error::new(Code::Remote, format!("somebody else has moved {branch} on {remote}")))
        }
        Pushed::Refused(refusal) => {
            Err(Error::new(Code::Remote, refusal.describe(&remote, &branch)))
        }
    }
}
