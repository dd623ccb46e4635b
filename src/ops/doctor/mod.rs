//! Checking the board's health. The audit and sync are judged by when they last succeeded, and not
//! by whether they last ran.

mod board;
mod observer;

use serde::Serialize;

pub(super) use observer::stalled;

use super::{Board, WarnOnError, setup};
use crate::error::Result;
use crate::model::text::words;
use crate::model::{Seconds, Time};
use crate::observe::Depth;
use crate::project::bare_flag_flipped;

words! {
    Grade {
        Ok = "ok",
        /// Worth a look, though nothing is broken.
        Warn = "warn",
        Fail = "fail",
    }
}

#[derive(Debug, Serialize)]
pub struct HealthCheck {
    pub name: &'static str,
    pub status: Grade,
    pub message: String,
    pub hint: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Health {
    /// No check failed.
    pub healthy: bool,
    pub last_audit: Option<Time>,
    pub last_sync: Option<Time>,
    pub checks: Vec<HealthCheck>,
    /// What was mended first.
    pub fixed: Vec<String>,
}

impl HealthCheck {
    fn new(name: &'static str, message: impl Into<String>) -> Self {
        Self { name, status: Grade::Ok, message: message.into(), hint: None }
    }

    fn warning(self, hint: impl Into<String>) -> Self {
        Self { status: Grade::Warn, hint: Some(hint.into()), ..self }
    }

    fn failure(self, hint: impl Into<String>) -> Self {
        Self { status: Grade::Fail, hint: Some(hint.into()), ..self }
    }
}

/// Looks at the board as it is stored: catching up first would hide a stalled observer.
pub fn examine(board: &mut Board, max_age: Option<Seconds>, fixed: Vec<String>) -> Result<Health> {
    if let Some(absence) = board.absence() {
        return Err(absence);
    }
    let last_audit = board.project.local.last_audit().load();
    let last_sync = board.project.local.last_sync().load();
    let results = [
        ("audit", Ok(observer::audit(board, last_audit, max_age))),
        ("trunk", observer::trunk(board, last_audit)),
        ("sync", observer::sync(board, last_sync, max_age)),
        ("hooks", observer::hooks(board)),
        ("agents", Ok(observer::agents(board))),
        ("config", board::config(board)),
        ("events", board::events(board)),
        ("submissions", board::submissions(board)),
        ("claims", board::claims(board)),
    ];
    // A check that cannot be made has failed, and the others are still reported.
    let checks = results.map(|(name, result)| {
        result.unwrap_or_else(|error| HealthCheck {
            name,
            status: Grade::Fail,
            message: error.message,
            hint: error.hint,
        })
    });
    let healthy = checks.iter().all(|check| check.status != Grade::Fail);
    Ok(Health { healthy, last_audit, last_sync, checks: checks.into(), fixed })
}

/// Mends what needs no network, no judgement and no change outside this repository.
pub fn fix(board: &mut Board) -> Result<Vec<String>> {
    let mut fixed = Vec::new();
    if bare_flag_flipped(&board.project.repo).is_some() {
        board.project.repo.configure(&["core.bare", "false"])?;
        fixed.push("set core.bare back to false".into());
    }
    if board.absence().is_some() {
        return Ok(fixed);
    }
    let hooks = setup::hook_status(board)?;
    if !hooks.is_complete()
        && !hooks.global
        && setup::install_hooks(board).warn_on_error(board).is_some_and(|hooks| hooks.is_complete())
    {
        fixed.push("installed the git hooks".into());
    }
    if let Some(audited) =
        super::audit::audit(board, Depth::Asked, false, false).warn_on_error(board)
    {
        for moved in audited.report.moved {
            board.notify(super::Notice::Moved(Box::new(moved)));
        }
        fixed.push(format!("audited {}", audited.trunk.name()));
    }
    Ok(fixed)
}
