//! The file that spares a commit starting this program.
//!
//! Most of what the `post-commit` hook costs is our own start. So when the hook finds that its
//! worktree has no card, it leaves this file, and `git-hooks/post-commit` reads it with the shell's
//! builtins before the next commit's call. Whoever moves a board's ref removes every worktree's file.

use std::fs;
use std::io::{self, Write};

use crate::git::Repo;

/// In a worktree's git directory. It has one line, such as `:refs/heads/main:refs/heads/v2:`, which
/// lists the branches on which a commit must still be looked at.
pub const FILE: &str = "board-idle";

pub(in crate::store) fn mark(repo: &Repo, watched_branches: &[String]) -> io::Result<()> {
    let refs: String = watched_branches.iter().map(|name| format!("refs/heads/{name}:")).collect();
    let mut draft = repo.draft_in(repo.git_dir(), ".")?;
    writeln!(draft, ":{refs}")?;
    draft.persist(repo.git_dir().join(FILE))?;
    Ok(())
}

/// A file that cannot be removed leaves the hook's work to the next command.
pub(in crate::store) fn unmark_all(repo: &Repo) {
    for git_dir in repo.git_dirs() {
        let _ = fs::remove_file(git_dir.join(FILE));
    }
}
