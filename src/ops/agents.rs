//! Setting a coding agent up in this work tree, and undoing that.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Code, Context, Error, Result};
use crate::git::{Oid, Repo, real_path};
use crate::hooks::settings::{self, Agent, EditedSettings, SettingsKind};
use crate::ops::Board;
use crate::{input, output};

const MAX_FILE_BYTES: usize = 4 << 20;

/// What `setup` did with one of an agent's settings files.
#[derive(Debug, Serialize)]
pub struct SettingsFile {
    pub path: &'static str,
    pub changed: bool,
    /// A removal left an entry that is not as `setup` writes it.
    pub kept: bool,
}

/// Where a write to `path` would go. A committed link must not lead it out of the work tree.
fn write_target(top: &Path, path: &str) -> Result<PathBuf, String> {
    let resolved = real_path(top).zip(real_path(&top.join(path)));
    let (top, target) = resolved.ok_or("its links lead nowhere")?;
    if !target.starts_with(&top) || target.starts_with(top.join(".git")) {
        return Err(format!("a link leads to {}, outside the work tree", target.display()));
    }
    Ok(target)
}

/// The new text of a settings file, not yet written.
struct PlannedEdit {
    file: SettingsFile,
    kind: SettingsKind,
    /// The file's path, with links resolved.
    target: PathBuf,
    text: String,
}

impl PlannedEdit {
    /// Empty text removes the file, unless it is a link.
    fn write(&self, top: &Path) -> std::io::Result<()> {
        let file = top.join(self.file.path);
        if self.text.is_empty() && !file.is_symlink() {
            fs::remove_file(&file)?;
            // This removes the folder only if it is now empty.
            let _ = fs::remove_dir(file.with_file_name(""));
            return Ok(());
        }
        let is_empty_json = self.text.is_empty() && self.kind != SettingsKind::ServerInToml;
        output::replace_file(&self.target, if is_empty_json { "{}\n" } else { &self.text })
    }
}

/// Changes every file or, if one cannot be understood, none.
pub fn setup(agent: Agent, remove: bool) -> Result<Vec<SettingsFile>> {
    let repo = Repo::discover()?;
    let top = repo.workdir().ok_or_else(|| {
        Error::new(Code::InvalidInput, "this repository has no work tree")
            .hint("run this in a clone")
    })?;
    let mut edits = Vec::new();
    for &(path, kind) in agent.files() {
        let refusal = |problem: String| {
            Error::new(Code::InvalidInput, format!("cannot change {path}: {problem}")).hint(
                format!("nothing was changed; correct it and run `git board setup {agent}` again"),
            )
        };
        let target = write_target(top, path).map_err(refusal)?;
        let mut saved = String::new();
        if target.exists() {
            let bytes = input::read_file(&target, &format!("file {path}"), MAX_FILE_BYTES)?;
            saved = String::from_utf8(bytes).map_err(|_| refusal("it is not UTF-8 text".into()))?;
        }
        let EditedSettings { text, kept } =
            settings::edit(agent, kind, &saved, remove).map_err(refusal)?;
        let file = SettingsFile { path, changed: text != saved, kept };
        edits.push(PlannedEdit { file, kind, target, text });
    }
    for edit in edits.iter().filter(|edit| edit.file.changed) {
        edit.write(top).cannot(format_args!("write {}", edit.file.path))?;
    }
    Ok(edits.into_iter().map(|edit| edit.file).collect())
}

/// The commit whose files new worktrees begin with.
pub fn trunk_tip(repo: &Repo) -> Result<Option<Oid>> {
    Board::open(Repo::at(repo.workdir().unwrap_or(repo.git_dir()))?)?.project.trunk_tip()
}
