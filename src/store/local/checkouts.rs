//! What we record of the checkouts that we make.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Local, LocalFile};
use crate::git::Repo;
use crate::model::{RepoPath, token};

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

/// What we have put into a card's worktree, besides its tracked files.
#[derive(Default, Serialize, Deserialize)]
pub struct WorktreeState {
    /// The files that `.worktreeinclude` brought, and when.
    pub included: Option<(Vec<RepoPath>, SystemTime)>,
    pub setup: Option<SetupRun>,
    /// The reports that gates wrote, each with a hash of its content.
    #[serde(default)]
    pub reports: Vec<(RepoPath, String)>,
    /// Its card is finished, and its caches have been taken for another worktree.
    pub is_collected: bool,
}

/// The name of the file in a worktree's git directory that holds its [`WorktreeState`].
pub const WORKTREE_FILE: &str = "board-setup";

pub fn worktree_state(worktree: &Repo) -> LocalFile<'_, WorktreeState> {
    LocalFile::new(worktree, worktree.git_dir().join(WORKTREE_FILE))
}

/// The caches of a finished card's worktree, which wait for a new one.
#[derive(Serialize, Deserialize)]
pub struct Spare {
    pub caches: Vec<RepoPath>,
    /// As in [`SetupRun`], for that worktree's HEAD.
    pub inputs: String,
}

/// In a folder that several repositories' worktrees share, each has its own name for this file.
pub fn spare<'a>(repo: &'a Repo, folder: &Path) -> LocalFile<'a, Spare> {
    LocalFile::new(repo, folder.join(clone_name(repo)))
}

/// A hash of the repository's path. A moved or copied repository has another.
pub fn clone_name(repo: &Repo) -> String {
    token(&[repo.main_git_dir().as_os_str().as_encoded_bytes()])
}
