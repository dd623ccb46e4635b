//! Worktrees that git does not list.
//!
//! A linked worktree is a folder whose `.git` file names a small git directory, whose `commondir`
//! file names the repository. Git lists only those whose git directory is in `.git/worktrees`. One
//! that is elsewhere shares the repository's objects, refs and settings all the same, but needs no
//! `git worktree prune` or `repair`, and keeps no commit from `git gc`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::exact::{CONVERSION, OWN_INDEX};
use crate::error::{Context, Result};
use crate::files::{children, remove_all};
use crate::git::{Oid, Repo};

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
    /// Makes `top` an unlisted worktree whose HEAD is `commit`, and writes none of its files.
    /// `git_dir` must be below this repository's, where `includeIf "gitdir:…"` matches it.
    ///
    /// Whatever an earlier use left in `git_dir` goes, such as locks, a rebase or settings.
    pub fn attach_unlisted(&self, git_dir: &Path, top: &Path, commit: Oid) -> Result<Self> {
        for entry in children(git_dir) {
            if ![OWN_INDEX, CONVERSION, "modules"].iter().any(|name| entry.ends_with(name)) {
                remove_all(&entry)?;
            }
        }
        let link = top.join(".git");
        remove_all(&link)?;
        let line = |start: &str, path: &Path| {
            [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat()
        };
        let attach = || {
            self.create_dir(&git_dir.join("refs"))?;
            if !self.has_loose_refs {
                self.create_dir(&git_dir.join("reftable"))?;
            }
            self.write_shared(&git_dir.join("HEAD"), format!("{commit}\n").as_bytes())?;
            self.write_shared(&git_dir.join("commondir"), &line("", &self.way_up_from(git_dir)))?;
            self.write_shared(&git_dir.join("gitdir"), &line("", &link))?;
            fs::create_dir_all(top)?;
            fs::write(&link, line("gitdir: ", git_dir))
        };
        attach().cannot(format_args!("make a checkout in {}", top.display()))?;
        self.lend_filter_keys(git_dir);
        Self::open_own_worktree(top)
    }

    /// The relative path to the main git directory from a folder below it.
    fn way_up_from(&self, git_dir: &Path) -> PathBuf {
        let main = self.main_git_dir();
        match git_dir.strip_prefix(&main) {
            Ok(below) => below.iter().map(|_| "..").collect(),
            Err(_) => main,
        }
    }

    /// Links what other tools keep in the main git directory into a worktree's own. A filter such
    /// as git-crypt's looks for its key in the git directory of the worktree that it runs in.
    pub(super) fn lend_filter_keys(&self, git_dir: &Path) {
        if self.filters().iter().all(|name| name == "lfs") {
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
