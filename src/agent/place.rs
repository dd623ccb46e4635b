//! Which worktree a call concerns: that of each edited path, whatever the agent's directory.

use std::path::{Path, PathBuf};

use super::payload::{Call, Moment};
use crate::error::{Code, Result};
use crate::git::{Repo, real_path};
use crate::model::RepoPath;
use crate::ops::drift::{FileWrite, ToolUse};

/// The top of the work tree that holds a file, and the file's path below it.
fn locate(file: &Path) -> Option<(PathBuf, RepoPath)> {
    let file = real_path(file)?;
    let top = file.ancestors().skip(1).find(|folder| folder.join(".git").exists())?;
    let parts: Vec<_> =
        file.strip_prefix(top).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    (parts[0] != ".git").then(|| (top.to_owned(), parts.join("/").into()))
}

/// The call's parts, by repository. What lies in none is not ours to judge.
pub fn acts(call: &Call, cwd: &Path) -> Vec<(Result<Repo>, ToolUse)> {
    let ToolUse { key, tool, command, writes } = &call.act;
    let part =
        |command| ToolUse { key: key.clone(), tool: tool.clone(), command, writes: Vec::new() };
    let mut parts = Vec::new();
    if call.moment != Moment::Other && (command.is_some() || writes.is_empty()) {
        parts.push((cwd.to_owned(), part(command.clone())));
    }
    for FileWrite { path, kind } in writes {
        let Some((top, path)) = locate(&cwd.join(path)) else { continue };
        let at = parts.iter().position(|(known, _)| *known == top).unwrap_or_else(|| {
            parts.push((top, part(None)));
            parts.len() - 1
        });
        parts[at].1.writes.push(FileWrite { path, kind: kind.clone() });
    }
    let opened = parts.into_iter().map(|(dir, act)| (Repo::at(&dir), act));
    opened
        .filter(|(repo, _)| !repo.as_ref().is_err_and(|error| error.code == Code::NotARepository))
        .collect()
}
