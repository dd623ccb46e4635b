//! Whether the repository, the log and the cards are in order.

use super::{Check, Grade};
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::model::policy::FILE;
use crate::model::text::{count, some_of};
use crate::model::{Card, Concern, State};
use crate::ops::{Board, audit};
use crate::stats;
use crate::store::Status;

/// A test that inherits `GIT_DIR` and runs `git init` makes a checkout bare. Only a checkout has an index.
pub fn tripwire(repo: &Repo) -> Option<Error> {
    let common = (repo.config_flag("core.bare") == Some(true)).then(|| repo.main_git_dir())?;
    let message = "core.bare has flipped to true in a repository that has a work tree, \
                   and git will refuse to work there";
    (common.ends_with(".git") && common.join("index").exists()).then(|| {
        Error::new(Code::Git, message).hint(format!(
            "cure it with `git config --file {} core.bare false`; \
             a `git init` that inherited GIT_DIR is the usual cause",
            common.join("config").display()
        ))
    })
}

/// The warning for a policy that the trunk lacks, and this worktree or the main one has.
pub fn stray_policy(board: &Board) -> Result<Option<Error>> {
    let (repo, Some(trunk)) = (&board.repo, board.trunk()?) else { return Ok(None) };
    if trunk.tip.map(|tip| repo.entry(tip, &FILE.into())).transpose()?.flatten().is_some() {
        return Ok(None);
    }
    let common = repo.main_git_dir();
    let main = common.parent().filter(|_| common.ends_with(".git"));
    let holder = repo.workdir().into_iter().chain(main).find(|top| top.join(FILE).is_file());
    Ok(holder.map(|top| {
        let message =
            format!("{FILE} is not on {}, so it counts only in {}", trunk.name(), top.display());
        Error::new(Code::Policy, message).hint("commit it to the trunk")
    }))
}

pub(super) fn config(board: &Board) -> Result<Check> {
    tripwire(&board.repo).map_or(Ok(()), Err)?;
    let policy = board.policy()?;
    for gate in policy.workflows.values().flat_map(|flow| &flow.steps).flat_map(|step| &step.gates)
    {
        policy.gate(gate)?;
    }
    if let Some(Error { message, hint, .. }) = stray_policy(board)? {
        return Ok(Check { name: "config", status: Grade::Warn, message, hint });
    }
    Ok(Check::new("config", "core.bare and the policy are in order"))
}

/// The log is append-only, so none of this can be mended, and none of it stops anything.
pub(super) fn events(board: &Board) -> Result<Check> {
    let (all, malformed, unknown) = board.store.read(|view| {
        Ok((
            view.events_logged()?,
            view.skipped(Status::Malformed)?,
            view.skipped(Status::Unknown)?,
        ))
    })?;
    let undated = stats::undated(&board.store)?;
    let faults: Vec<_> = [
        (undated.len(), format!("with an unreadable timestamp ({})", some_of(&undated))),
        (malformed, "malformed".into()),
        (unknown, "from a later version".into()),
    ]
    .into_iter()
    .filter(|(n, _)| *n > 0)
    .map(|(n, what)| format!(", {n} {what}"))
    .collect();
    let message = format!("{}{}", count(all, "event"), faults.concat());
    let hint =
        format!("`git log {}` has their text; no figure counts them", board.store.ref_name());
    Ok(Check::new("events", message).graded(!faults.is_empty(), Grade::Warn, hint))
}

fn cards(name: &'static str, what: &str, cards: &[Card], hint: &str) -> Check {
    let message = match cards.len() {
        0 => format!("none is {what}"),
        n => format!("{n} {what}: {}", some_of(cards.iter().map(|card| &card.id))),
    };
    Check::new(name, message).graded(!cards.is_empty(), Grade::Warn, hint)
}

pub(super) fn submissions(board: &Board) -> Result<Check> {
    let unfinished = board.store.read(|view| view.in_states(&[State::Submitted]))?;
    let unpushed = board.trunk()?.map(|trunk| audit::unpushed(board, &trunk, &unfinished));
    let mut stranded =
        board.store.read(|view| view.concerning(u32::MAX as usize, board.now))?.cards;
    stranded.retain(|card| {
        use Concern::{Displaced, PullClosed, PullStale, Waiting};
        matches!(
            card.concern(),
            Some((Displaced | PullClosed { .. } | PullStale { .. } | Waiting { .. }, _))
        )
    });
    for (card, _) in unpushed.transpose()?.unwrap_or_default() {
        if stranded.iter().all(|known| known.id != card.id) {
            stranded.push(card);
        }
    }
    Ok(cards("submissions", "stranded", &stranded, "`git board show ID` says why"))
}

pub(super) fn claims(board: &Board) -> Result<Check> {
    let mut started = board.store.read(|view| view.in_states(&[State::Started]))?;
    started.retain(|card| card.expires().is_some_and(|end| end <= board.now));
    Ok(cards("claims", "expired", &started, "`git board start ID` takes one over"))
}
