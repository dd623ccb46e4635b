//! What we record of the checkouts that we make.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Local, LocalFile};
use crate::git::Repo;
use crate::model::RepoPath;

/// A run of `setup` that succeeded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetupRun {
    /// A hash of the command and of the files that it depends on.
    pub inputs: String,
    /// The untracked files and folders that it made or changed.
    pub made: Vec<RepoPath>,
    pub finished: SystemTime,
}

/// What is known of the untracked files in a gate's checkout. Without this, none is trusted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SlotState {
    /// Somebody has taken the checkout and not given it back. If its lock is free, they were killed.
    pub is_taken: bool,
    /// When its last use began, unless the gates of that use passed.
    pub unproven_since: Option<SystemTime>,
    pub setup: Option<SetupRun>,
}

/// The folder that holds the git directories of the gates' checkouts. No board can have its name.
pub fn git_dirs(repo: &Repo) -> PathBuf {
    repo.main_git_dir().join(Local::FOLDER).join(".checkouts")
}

pub fn slot_state<'a>(repo: &'a Repo, slot: &Path) -> LocalFile<'a, SlotState> {
    LocalFile::new(repo, slot.join("state"))
}

/// The git directory of the checkout in a slot.
pub fn slot_git_dir<'a>(repo: &'a Repo, slot: &Path) -> LocalFile<'a, std::ffi::OsString> {
    LocalFile::new(repo, slot.join("git-dir"))
}
