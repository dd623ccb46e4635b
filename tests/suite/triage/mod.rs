//! Seeing what happened and acting on it: the inbox, diffs, from code to card, and edits.

mod assignees;
mod code_to_card;
mod diff;
#[cfg(unix)]
mod editor;
mod inbox;
mod several;

use crate::support::Repo;

/// Lines that are numbered from 1, with some replaced.
fn numbered(replaced: &[(usize, &str)]) -> String {
    let line = |n| match replaced.iter().find(|(at, _)| *at == n) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("line {n}\n"),
    };
    (1..=30).map(line).collect()
}

/// Starts a card on a new branch of the same name, from `main`.
#[track_caller]
fn begin(repo: &Repo, name: &str) -> String {
    repo.git(&format!("switch -qc {name} main"));
    repo.id(&format!("start --new {name}"))
}

/// Submits a card that has one commit for each file, and goes back to `main`.
#[track_caller]
fn submit(repo: &Repo, name: &str, files: &[&str]) -> String {
    let id = begin(repo, name);
    for file in files {
        repo.commit(file, format!("{name} in {file}\n"));
    }
    repo.board(&format!("done {id}")).ok();
    repo.git("switch -q main");
    id
}

/// Squashes a branch onto `main`, and returns the commit.
#[track_caller]
fn squash(repo: &Repo, branch: &str) -> String {
    repo.git("switch -q main");
    repo.git(&format!("merge -q --squash {branch}"));
    repo.git("commit -qm Squash");
    repo.git("rev-parse HEAD")
}
