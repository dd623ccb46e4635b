//! Which worktrees a call concerns. An edit belongs to the worktree that contains the file, which
//! need not be the one that the agent runs in.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::payload::{HookCall, Moment};
use crate::error::{Code, Result};
use crate::git::{Repo, real_path};
use crate::model::RepoPath;
use crate::ops::drift::{FileWrite, ToolUse};

/// The top of the work tree that contains a file, and the file's path below it.
fn locate(file: &Path) -> Option<(PathBuf, RepoPath)> {
    let file = real_path(file)?;
    let top = file.ancestors().skip(1).find(|folder| folder.join(".git").exists())?;
    let parts: Vec<_> = file.strip_prefix(top).ok()?.iter().map(OsStr::as_encoded_bytes).collect();
    if parts[0] == b".git" {
        return None;
    }
    Some((top.to_owned(), parts.join(&b'/').into()))
}

/// What the call does in each worktree. Whatever is outside every repository is left out.
pub fn split_by_worktree(call: &HookCall, cwd: &Path) -> Vec<(Result<Repo>, ToolUse)> {
    let ToolUse { key, tool, command, writes } = &call.act;
    let new_act =
        |command| ToolUse { key: key.clone(), tool: tool.clone(), command, writes: Vec::new() };
    let mut acts = Vec::new();
    let only_writes = command.is_none() && !writes.is_empty();
    if call.moment != Moment::Other && !only_writes {
        acts.push((cwd.to_owned(), new_act(command.clone())));
    }
    for FileWrite { path, kind } in writes {
        let Some((top, path)) = locate(&cwd.join(path)) else { continue };
        let write = FileWrite { path, kind: kind.clone() };
        match acts.iter_mut().find(|(dir, _)| *dir == top) {
            Some((_, act)) => act.writes.push(write),
            None => acts.push((top, ToolUse { writes: vec![write], ..new_act(None) })),
        }
    }
    let is_outside =
        |repo: &Result<Repo>| repo.as_ref().is_err_and(|error| error.code == Code::NotARepository);
    let opened = acts.into_iter().map(|(dir, act)| (Repo::at(&dir), act));
    opened.filter(|(repo, _)| !is_outside(repo)).collect()
}
