//! Checks and agent hooks.

mod check;
mod content;
#[cfg(unix)]
mod coverage;
mod hooks;
mod judge;
mod prime;
mod setup;

use serde_json::Value;

use crate::support::Repo;

/// Commits a policy to the trunk, and starts a card with `options` on a branch. Returns its id.
fn begin(repo: &Repo, policy: &str, options: &str) -> String {
    repo.commit(".board.toml", policy);
    repo.git("switch -qc work");
    let id = repo.id(&format!("add 'Fix the parser' {options}"));
    repo.json(&format!("start {id}"));
    id
}

/// Each finding of `check`, as its check and its path.
fn found(repo: &Repo, args: &str) -> Vec<String> {
    let report = repo.board(&format!("--json check {args}")).json();
    let word = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let findings = report["findings"].as_array().unwrap_or_else(|| panic!("{report}"));
    findings
        .iter()
        .map(|found| format!("{} {}", word(&found["check"]), word(&found["path"])))
        .collect()
}

fn recorded(repo: &Repo, id: &str, kind: &str) -> usize {
    let log = repo.json(&format!("log {id} --limit 0"));
    log["events"].as_array().unwrap().iter().filter(|event| event["kind"] == kind).count()
}
