//! Workflows, the MCP server, the scorecard and the doctor.

mod doctor;
mod mcp;
mod stats;
mod workflows;

use crate::support::Repo;

/// Puts a policy on the trunk, and starts a card on a branch of its own.
fn start_under(repo: &Repo, policy: &str, options: &str) -> String {
    repo.commit(".board.toml", policy);
    repo.git("switch -qc work");
    repo.id(&format!("start --new Work {options}"))
}
