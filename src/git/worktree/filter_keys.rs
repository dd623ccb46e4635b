//! Letting filters work in the checkouts that we make.
//!
//! A filter such as git-crypt's looks for its key in the git directory of the worktree that it runs
//! in, and only the main one has it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::files::children;
use crate::git::Repo;

/// What git, Git LFS and we keep at the top of a git directory, by the part of the name before any
/// `.` or `-`. Names in capitals, such as `MERGE_HEAD`, are git's too.
const KNOWN_ENTRIES: [&str; 30] = [
    "",
    "board",
    "branches",
    "common",
    "commondir",
    "config",
    "description",
    "fsmonitor",
    "gc",
    "gitdir",
    "hooks",
    "index",
    "info",
    "lfs",
    "locked",
    "logs",
    "lost",
    "modules",
    "next",
    "objects",
    "packed",
    "rebase",
    "refs",
    "reftable",
    "remotes",
    "rr",
    "sequencer",
    "shallow",
    "sharedindex",
    "worktrees",
];

fn is_known(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let stem = name.split(['.', '-']).next().unwrap_or_default();
    KNOWN_ENTRIES.contains(&stem) || stem.chars().all(|c| c.is_ascii_uppercase() || c == '_')
}

impl Repo {
    /// The relative path to the main git directory from a folder below it.
    pub(super) fn way_up_from(&self, git_dir: &Path) -> PathBuf {
        let main = self.main_git_dir();
        match git_dir.strip_prefix(&main) {
            Ok(below) => below.iter().map(|_| "..").collect(),
            Err(_) => main,
        }
    }

    pub(super) fn may_have_filter_keys(&self) -> bool {
        self.filters().iter().any(|name| name != "lfs")
    }

    /// Links what other tools keep in the main git directory into a worktree's own.
    pub(super) fn lend_filter_keys(&self, git_dir: &Path) {
        if !self.may_have_filter_keys() {
            return;
        }
        let way_up = self.way_up_from(git_dir);
        for entry in children(self.common_dir()) {
            let Some(name) = entry.file_name().filter(|name| !is_known(name)) else { continue };
            // Without the link, a filter that needs it says so.
            let _ = gix::fs::symlink::create(&way_up.join(name), &git_dir.join(name));
        }
    }
}
