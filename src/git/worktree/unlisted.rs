//! Worktrees that git does not list.
//!
//! A linked worktree is a folder whose `.git` file names a small git directory, whose `commondir`
//! file names the repository. Git lists only those whose git directory is in `.git/worktrees`. One
//! that is elsewhere shares the repository's objects, refs and settings all the same, but needs no
//! `git worktree prune` or `repair`, and keeps no commit from `git gc`.

use std::fs;
use std::path::{Path, PathBuf};

use super::exact::{CONVERSION, OWN_INDEX};
use crate::env;
use crate::error::{Context, Result};
use crate::files::{children, remove_all};
use crate::git::{Oid, Repo, config};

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
        let refs_elsewhere = self.refs_outside(git_dir);
        refs_elsewhere.as_deref().map_or(Ok(()), remove_all)?;
        let link = top.join(".git");
        remove_all(&link)?;
        let line = |start: &str, path: &Path| {
            [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat()
        };
        let attach = || {
            for folder in refs_elsewhere.as_deref().into_iter().chain([git_dir]) {
                self.create_dir(&folder.join("refs"))?;
                if !self.has_loose_refs {
                    self.create_dir(&folder.join("reftable"))?;
                }
                self.write_shared(&folder.join("HEAD"), format!("{commit}\n").as_bytes())?;
            }
            self.write_shared(&git_dir.join("commondir"), &line("", &self.way_up_from(git_dir)))?;
            self.write_shared(&git_dir.join("gitdir"), &line("", &link))?;
            fs::create_dir_all(top)?;
            fs::write(&link, line("gitdir: ", git_dir))
        };
        attach().cannot(format_args!("make a checkout in {}", top.display()))?;
        self.lend_filter_keys(git_dir);
        Self::open_own_worktree(top)
    }

    /// Removes an unlisted worktree's git directory and its refs.
    pub fn remove_unlisted(&self, git_dir: &Path) -> Result<()> {
        self.refs_outside(git_dir).as_deref().map_or(Ok(()), remove_all)?;
        remove_all(git_dir)
    }

    /// Where git keeps a worktree's own refs, if the repository's ref storage is a URI such as
    /// `reftable:///path`.
    fn refs_outside(&self, git_dir: &Path) -> Option<PathBuf> {
        let configured = || config::of_format(&self.gix, "extensions", "refStorage");
        let storage =
            env::var("GIT_REFERENCE_BACKEND").or_else(|| Some(configured()?.to_string()))?;
        let (_, folder) = storage.split_once("://")?;
        Some(self.main_git_dir().join(folder).join("worktrees").join(git_dir.file_name()?))
    }
}
