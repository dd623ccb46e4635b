//! When a card is `done`, and when it must not be, through real git. `model/rules` has the tables.
#![cfg(unix)]

mod afterlife;
mod flaky;
mod gates;
mod local_state;
mod mixed_versions;
mod old_commits;
mod policy;
mod reviews;
mod trees;

use crate::support::Repo;

/// Merges a branch into `main`, and leaves `main` checked out.
#[track_caller]
fn merge(repo: &Repo, branch: &str) {
    repo.git("switch -q main");
    repo.git(&format!("merge -q --no-edit {branch}"));
}
