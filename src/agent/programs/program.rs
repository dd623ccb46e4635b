//! What each agent's module says of it.

use std::process::Command;

use serde_json::Value;

use super::situation::Situation;
use crate::error::Result;
use crate::fleet::agent::Report;
use crate::git::Repo;

pub trait Program: Sync {
    /// What its maker calls it.
    fn title(&self) -> &'static str;

    /// Fails if it could not edit files with nobody watching. Otherwise returns any warnings.
    fn check(&self, situation: &Situation<'_>) -> Result<Vec<String>>;

    /// Has it read a prompt from standard input and print its events as lines of JSON. It is
    /// granted our MCP server's tools, and nothing else.
    fn prepare(&self, command: &mut Command, worktree: &Repo);

    /// Takes in one of its events, whose `type` is `kind`.
    fn read(&self, kind: &str, event: &Value, report: &mut Report);

    /// Adds what it left in files when it ended.
    fn finish(&self, _worktree: &Repo, _report: &mut Report) {}
}
