//! Audits that somebody asks for.

use super::{Board, Notice, sync};
use crate::error::{Code, Error, Result};
use crate::model::FlagKind;
use crate::observe::{Depth, Options, Report};
use crate::project::Trunk;

#[derive(Debug)]
pub struct Audited {
    pub report: Report,
    pub trunk: Trunk,
    /// Why the policy cannot be read. Nothing is confirmed until it can.
    pub policy_problem: Option<Error>,
}

/// With `fetch`, gets the trunk first; with `forge`, asks about what history does not settle.
pub fn audit(board: &mut Board, depth: Depth, fetch: bool, forge: bool) -> Result<Audited> {
    match board.join_fetched() {
        // Until somebody chooses between two logs, this clone's own can still be checked.
        Err(error) if error.code == Code::Epoch && !fetch => board.notify(Notice::Warning(error)),
        result => result?,
    }
    if fetch {
        sync::pull_with_trunk(board)?;
    }
    if let Some(absence) = board.absence() {
        return Err(absence);
    }
    let trunk = board.project.require_trunk()?;
    if trunk.tip.is_none() {
        let message = format!("the trunk, {}, is not in this clone", trunk.name());
        return Err(Error::new(Code::CannotTell, message).hint(
            "`git board audit --fetch` gets it; `git board init --trunk BRANCH` chooses another",
        ));
    }
    let options = Options { depth, fresh: fetch, forge };
    let mut moved_first = Vec::new();
    if depth == Depth::Verify {
        // What is about to be confirmed must be verified with the rest.
        moved_first = board.observe(Options { depth: Depth::CatchUp, ..options })?.moved;
    }
    let mut report = board.observe(options)?;
    report.moved.splice(0..0, moved_first);
    if depth == Depth::Verify {
        // Only confirmations are verified. That a submission cannot be seen yet is no fault.
        for flag in std::mem::take(&mut report.flags) {
            let card = board.card(flag.card.as_str())?;
            if card.observation().is_some() || flag.kind == FlagKind::Disputed {
                report.flags.push(flag);
            }
        }
    }
    Ok(Audited { report, trunk, policy_problem: board.project.policy().err() })
}
