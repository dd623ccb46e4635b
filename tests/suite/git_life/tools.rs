//! Steps that the tests of local set-ups share.

use std::path::{Path, PathBuf};

use crate::support::{BINARY, Repo};

/// The same repository, with the git in `NEW_GIT_BIN` ahead of the system's.
pub fn with_new_git(repo: &Repo) -> Repo {
    let newest = PathBuf::from(std::env::var_os("NEW_GIT_BIN").expect("NEW_GIT_BIN is not set"));
    let inherited = std::env::var_os("PATH").unwrap();
    let first = [Path::new(BINARY).with_file_name(""), newest];
    let path = first.into_iter().chain(std::env::split_paths(&inherited));
    repo.with_env("PATH", std::env::join_paths(path).unwrap())
}

/// Commits a policy with one gate.
#[track_caller]
pub fn gate(repo: &Repo, command: &str) {
    repo.commit(".board.toml", format!("[gates.test]\nrun = '''{command}'''\n"));
}

/// Asserts that the repository has its main worktree and no other.
#[track_caller]
pub fn assert_one_worktree(repo: &Repo) {
    assert_eq!(repo.git("worktree list").lines().count(), 1);
}
