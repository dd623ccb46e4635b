//! Running an agent or a reviewer in a slot, and reading what it says of its run.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::context::{Context, Message};
use super::log::Log;
use super::slot::Slot;
use crate::env;
use crate::error::{Code, Context as _, Error, Result};
use crate::files::remove_all;
use crate::fleet::agent::{Agent, Obstacle, Report};
use crate::fleet::process::{self, Run, Stream};
use crate::git::Repo;
use crate::model::text::{brief, head};
use crate::model::{Action, AgentRun, CardId, RunEnding, limits};

/// The exit code by which any command says that it has hit a usage limit: `EX_TEMPFAIL`.
const TRY_LATER: i32 = 75;
/// A shell's exit codes for a command that it cannot run or find.
const CANNOT_RUN: [i32; 2] = [126, 127];

/// Who is to run, where, and on what.
pub struct Task<'a> {
    pub agent: &'a dyn Agent,
    pub actor: &'a str,
    pub card: &'a CardId,
    pub worktree: &'a Repo,
    pub input: &'a str,
}

pub struct Ended {
    pub run: AgentRun,
    pub obstacle: Option<Obstacle>,
    /// The last line of its standard output that is neither blank nor about its usage.
    pub last_words: String,
}

/// Runs a program to its end. Its tokens count against the budget.
pub fn run_task(
    context: &Context<'_>,
    slot: &Slot,
    task: Task<'_>,
    log: &mut Log,
) -> Result<Ended> {
    let Task { agent, actor, card, worktree, input } = task;
    let head_before = worktree.head()?.commit;
    let mut launch = agent.launch(worktree, input)?;
    launch.command.envs([("GIT_BOARD_CARD", card.as_str()), ("GIT_BOARD_ACTOR", actor)]);
    launch.command.env("GIT_BOARD_SLOT", slot.index.to_string());

    let began = Instant::now();
    let mut report = Report::default();
    let mut last_line = String::new();
    let mut last_words = String::new();
    let run = Run { launch, worktree, tag: &slot.tag, limits: context.options.limits };
    let ended = process::run(run, &mut |stream, line| {
        log.printed(line);
        last_line = brief(line);
        agent.read(line, &mut report);
        if let Some(activity) = report.activity.take() {
            context.doing(slot.index, &brief(&activity));
            if stream == Stream::Stdout && !activity.trim().is_empty() {
                last_words = activity;
            }
        }
    });
    let (mut ending, exit) = ended.unwrap_or_else(|cause| {
        report.obstacle = Some(Obstacle::CannotStart(cause.to_string()));
        (RunEnding::Exited, Some(CANNOT_RUN[0]))
    });
    worktree.remove_own_locks();
    agent.finish(worktree, &mut report);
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
        model: report.model.map(|model| head(&model, limits::WORD).to_owned()),
        input_tokens: report.input_tokens,
        output_tokens: report.output_tokens,
        cost: report.cost.filter(|cost| cost.is_finite() && *cost >= 0.0),
        millis: env::millis_since(began),
        ending,
        exit,
    };
    log.remark(&format!("It {}.", run.ending_in_words()));
    context.tokens.fetch_add(run.tokens(), Ordering::SeqCst);
    context.send(Message::Spent { tokens: run.tokens(), cost: run.cost });
    Ok(Ended { run, obstacle: report.obstacle, last_words })
}

/// Runs the agent on a card in the slot's worktree, and records that on the board.
pub fn run(
    context: &Context<'_>,
    slot: &Slot,
    card: &CardId,
    brief: &str,
    log: &mut Log,
) -> Result<(AgentRun, Option<Obstacle>)> {
    log.remark(&format!("The brief:\n{brief}\n== The agent:"));
    context.doing(slot.index, "working");
    let worktree = &Repo::open_own_worktree(&slot.path)?;
    let settings = context.options.private_settings.iter().map(|path| slot.path.join(path));
    let settings: Vec<_> = settings.map(|path| (fs::read(&path).ok(), path)).collect();
    let agent = context.options.agent;
    let task = Task { agent, actor: &slot.actor, card, worktree, input: brief };
    let Ended { run, obstacle, .. } = run_task(context, slot, task, log)?;
    context.send(Message::Ran);
    settings.into_iter().try_for_each(put_back)?;
    slot.with_board(context, |board| {
        let action = Action::Run(Box::new(run.clone()));
        board.write_as(&board.project.observer()?, |_, it| it.push(card, action.clone()))
    })?;
    Ok((run, obstacle))
}

/// Undoes an agent's change to a file of settings, which would otherwise govern the slot's later runs.
fn put_back((before, path): (Option<Vec<u8>>, PathBuf)) -> Result<()> {
    if fs::read(&path).ok() == before {
        return Ok(());
    }
    remove_all(&path)?;
    let Some(content) = before else { return Ok(()) };
    fs::write(&path, content).cannot(format_args!("write {}", path.display()))
}

pub fn cannot_start(context: &Context<'_>, cause: &str, log: &Log) -> Error {
    let message = format!("{} cannot start: {cause}", context.options.agent.name());
    Error::new(Code::Agent, message)
        .hint(format!("no card is charged a try; {} has its output", log.path.display()))
}
