//! Worktrees that git does not list.
//!
//! A linked worktree is a folder whose `.git` file names a small git directory, whose `commondir`
//! file names the repository. Git lists only those whose git directory is in `.git/worktrees`. One
//! that is elsewhere shares the repository's objects, refs and settings all the same, but needs no
//! `git worktree prune` or `repair`, and keeps no commit from `git gc`.

use std::fs;
use std::path::Path;

use super::exact::{CONVERSION, OWN_INDEX};
use crate::error::{Context, Result};
use crate::files::{children, remove_all};
use crate::git::{Oid, Repo};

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
}
