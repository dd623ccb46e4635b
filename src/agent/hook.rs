//! Answering the hooks of coding agents.
//!
//! An agent runs `git board hook AGENT` around its tool calls, with JSON on standard input.
//! `payload` reads that, `worktrees` finds the worktrees concerned, the drift checks run in each,
//! and `reply` words the answer. A failure on our side never blocks the agent: it is only counted.

use std::io::Read;
use std::path::Path;

use super::payload::{HookCall, Moment};
use super::programs::{Name, has_our_hooks, read_settings};
use super::reply::HookReply;
use super::worktrees;
use crate::error::Result;
use crate::git::Repo;
use crate::model::drift::Mode;
use crate::ops::Board;
use crate::ops::drift::{Session, ToolUse, is_watched, note_failure};
use crate::{env, input};

const MAX_PAYLOAD_BYTES: usize = 32 << 20;
/// How much more of an oversized payload is read and discarded. If the pipe were closed early, the
/// agent would report a broken hook.
const MAX_DISCARDED_BYTES: u64 = 1 << 30;

/// Counts a failure in the repository at `dir`, if there is one.
pub fn count_failure(agent: Name, dir: &Path, message: &str) {
    let _ = Repo::at(dir).and_then(|repo| note_failure(&repo, agent.as_str(), message));
}

fn read(agent: Name, mut stream: impl Read) -> Result<HookCall> {
    let bytes = input::read(&mut stream, "payload", MAX_PAYLOAD_BYTES).inspect_err(|_| {
        let _ = std::io::copy(&mut stream.take(MAX_DISCARDED_BYTES), &mut std::io::sink());
    });
    HookCall::parse(agent, &bytes?)
}

/// Answers one call of a hook. Returns `None` if there is nothing to say, or if the hook failed.
pub fn hook(agent: Name, input: impl Read) -> Option<serde_json::Value> {
    let here = std::env::current_dir().unwrap_or_default();
    let call = read(agent, input).inspect_err(|error| count_failure(agent, &here, &error.message));
    let call = call.ok()?;
    env::set_caller(Some(call.actor.clone()));
    let cwd = here.join(&call.cwd);
    let mut reply = HookReply::default();
    for (repo, act) in worktrees::split_by_worktree(&call, &cwd) {
        let dir = repo.as_ref().map_or(cwd.clone(), |repo| repo.git_dir().to_owned());
        let outcome = repo.and_then(|repo| answer_in(repo, &call, &act, &mut reply));
        if let Some(failure) = outcome.unwrap_or_else(|error| Some(error.message)) {
            count_failure(agent, &dir, &failure);
        }
    }
    reply.render(&call)
}

/// Whether the project's own settings have our hooks. If only the user's do, it may be any project.
fn is_set_up(agent: Name, repo: &Repo) -> bool {
    let Some(top) = repo.workdir() else { return false };
    let files = agent.program().project_settings();
    files.iter().any(|file| has_our_hooks(&read_settings(&top.join(file.path))))
}

/// Adds one worktree's part of the reply. Returns any failure that did not prevent that.
fn answer_in(
    repo: Repo,
    call: &HookCall,
    act: &ToolUse,
    reply: &mut HookReply,
) -> Result<Option<String>> {
    let has_file = |path: &str| repo.workdir().is_some_and(|top| top.join(path).exists());
    if call.agent != call.called_as && call.dialect.own_hooks().is_some_and(has_file) {
        // It runs both its own hooks and Claude's, and one answer is enough.
        return Ok(None);
    }
    let is_set_up = call.moment == Moment::Start && is_set_up(call.called_as, &repo);
    let mut board = Board::open(repo)?;
    if !is_watched(&board) && !is_set_up {
        return Ok(None);
    }
    let mut session = Session::open(&mut board, &call.session);
    let answered = answer(call, act, &mut session, reply);
    let side_failure = session.close();
    answered.map(|()| side_failure)
}

fn answer(
    call: &HookCall,
    act: &ToolUse,
    session: &mut Session<'_>,
    reply: &mut HookReply,
) -> Result<()> {
    let dialect = call.dialect;
    if let Some(tokens) = call.context_tokens {
        session.note_context(tokens);
    }
    match call.moment {
        Moment::Start => reply.context.extend(session.start()?),
        Moment::Compacting => session.note_compaction(),
        Moment::Prompt => reply.context.extend(session.take_pending()?),
        Moment::BeforeTool => {
            let advice = session.before_tool(act, dialect.can_ask_user())?;
            let mut modes = advice.stopping.iter().map(|finding| finding.mode);
            let is_refused = modes.any(|mode| mode == Mode::Block || !dialect.can_ask_user());
            reply.stopping.extend(advice.stopping);
            reply.approvals.extend(advice.approvals);
            if dialect.takes_context_before_tool() || is_refused {
                reply.context.extend(advice.context);
            } else {
                advice.context.into_iter().for_each(|text| session.postpone(text));
            }
        }
        Moment::AfterTool(ending) => {
            reply.context.extend(session.take_pending()?);
            reply.context.extend(session.after_tool(act, ending)?);
        }
        // Under `work`, it is the runner that commits and submits.
        Moment::Stop if env::var("GIT_BOARD_SLOT").is_some() => {}
        Moment::Stop => reply.reminder = session.stop()?,
        Moment::Other => {}
    }
    Ok(())
}
