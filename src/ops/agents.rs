//! Setting a coding agent up in this work tree, and undoing that.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Code, Context, Error, Result};
use crate::git::{Repo, real_path};
use crate::hooks::settings::{self, Agent, Edited, Holds};
use crate::{input, output};

/// Bytes in a settings file.
const LIMIT: usize = 4 << 20;

#[derive(Debug, Serialize)]
pub struct Touched {
    pub path: &'static str,
    pub changed: bool,
    /// A removal left an entry that is not as `setup` writes it.
    pub kept: bool,
}

/// Where a write to `path` would go. A committed link must not lead it out of the work tree.
fn target(top: &Path, path: &str) -> Result<PathBuf, String> {
    let resolved = real_path(top).zip(real_path(&top.join(path)));
    let (top, target) = resolved.ok_or("its links lead nowhere")?;
    if !target.starts_with(&top) || target.starts_with(top.join(".git")) {
        return Err(format!("a link leads to {}, outside the work tree", target.display()));
    }
    Ok(target)
}

/// Empty text removes the file, unless it is a link.
fn store(file: &Path, target: &Path, holds: Holds, text: &str) -> std::io::Result<()> {
    if text.is_empty() && !file.is_symlink() {
        fs::remove_file(file)?;
        // Fails unless the folder is left empty.
        let _ = fs::remove_dir(file.with_file_name(""));
        return Ok(());
    }
    let is_empty_json = text.is_empty() && holds != Holds::ServerInToml;
    output::replace_file(target, if is_empty_json { "{}\n" } else { text })
}

/// Changes every file or, if one cannot be understood, none.
pub fn setup(agent: Agent, remove: bool) -> Result<Vec<Touched>> {
    let repo = Repo::discover()?;
    let top = repo.workdir().ok_or_else(|| {
        Error::new(Code::InvalidInput, "this repository has no work tree")
            .hint("run this in a clone")
    })?;
    let mut edits = Vec::new();
    for &(path, holds) in agent.files() {
        let refusal = |problem: String| {
            Error::new(Code::InvalidInput, format!("cannot change {path}: {problem}")).hint(
                format!("nothing was changed; correct it and run `git board setup {agent}` again"),
            )
        };
        let (target, what) = (target(top, path).map_err(refusal)?, format!("file {path}"));
        let saved = target.exists().then(|| input::read_file(&target, &what, LIMIT)).transpose()?;
        let saved = String::from_utf8(saved.unwrap_or_default())
            .map_err(|_| refusal("it is not UTF-8 text".into()))?;
        let Edited { text, kept } =
            settings::edit(agent, holds, &saved, remove).map_err(refusal)?;
        edits.push((Touched { path, changed: text != saved, kept }, target, holds, text));
    }
    for (Touched { path, .. }, target, holds, text) in edits.iter().filter(|edit| edit.0.changed) {
        store(&top.join(path), target, *holds, text).cannot(format_args!("write {path}"))?;
    }
    Ok(edits.into_iter().map(|(touched, ..)| touched).collect())
}
