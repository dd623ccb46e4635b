//! Coding agents' hooks.

mod patch;
pub mod payload;
mod place;
mod reply;

use std::io::Read;
use std::path::Path;

use payload::{Call, Moment};
use reply::Reply;

use crate::error::Result;
use crate::git::Repo;
pub use crate::hooks::settings::Agent;
use crate::input;
use crate::model::drift::Mode;
use crate::ops::Board;
use crate::ops::drift::{Session, ToolUse, is_watched, note_failure};

/// Bytes in a hook's payload.
const LIMIT: usize = 32 << 20;
/// Bytes of a longer one that are read and dropped. The agent would take a closed pipe for a broken hook.
const DRAINED: u64 = 1 << 30;

/// Counts a failure in the repository at `dir`, if there is one.
pub fn count_failure(agent: Agent, dir: &Path, message: &str) {
    let _ = Repo::at(dir).and_then(|repo| note_failure(&repo, agent.as_str(), message));
}

fn read(agent: Agent, mut stream: impl Read) -> Result<Call> {
    let bytes = input::read(&mut stream, "payload", LIMIT).inspect_err(|_| {
        let _ = std::io::copy(&mut stream.take(DRAINED), &mut std::io::sink());
    });
    Call::parse(agent, &bytes?)
}

/// Answers one call of a hook. A pass has no answer, and neither has a failure, which is counted.
pub fn hook(agent: Agent, input: impl Read) -> Option<serde_json::Value> {
    let here = std::env::current_dir().unwrap_or_default();
    let call = read(agent, input).inspect_err(|error| count_failure(agent, &here, &error.message));
    let call = call.ok()?;
    let (cwd, mut reply) = (here.join(call.cwd.as_std_path()), Reply::default());
    for (repo, act) in place::acts(&call, &cwd) {
        let dir = repo.as_ref().map_or(cwd.clone(), |repo| repo.git_dir().to_owned());
        let outcome = repo.and_then(|repo| {
            let mut board = Board::open(repo)?;
            if !is_watched(&board) {
                return Ok(None);
            }
            let mut session = Session::open(&mut board, &call.session);
            let answered = answer(&call, &act, &mut session, &mut reply);
            let side_failure = session.close();
            answered.map(|()| side_failure)
        });
        if let Some(failure) = outcome.unwrap_or_else(|error| Some(error.message)) {
            count_failure(agent, &dir, &failure);
        }
    }
    reply.render(&call)
}

fn answer(call: &Call, act: &ToolUse, session: &mut Session<'_>, reply: &mut Reply) -> Result<()> {
    match call.moment {
        Moment::Start => reply.context.extend(session.start()?),
        Moment::Compacting => session.start()?.into_iter().for_each(|text| session.postpone(text)),
        Moment::Prompt => reply.context.extend(session.take_pending()),
        Moment::BeforeTool => {
            let advice = session.before_tool(act, call.prompts())?;
            let is_refused =
                advice.stopping.iter().any(|f| f.mode == Mode::Block || !call.prompts());
            reply.stopping.extend(advice.stopping);
            if call.hears_before_tool() || is_refused {
                reply.context.extend(advice.context);
            } else {
                advice.context.into_iter().for_each(|text| session.postpone(text));
            }
        }
        Moment::AfterTool(ending) => {
            reply.context.extend(session.take_pending());
            reply.context.extend(session.after_tool(act, ending)?);
        }
        Moment::Stop => reply.reminder = session.stop()?,
        Moment::Other => {}
    }
    Ok(())
}
