//! Setting a coding agent up in this work tree, and undoing that.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Code, Context, Error, Result};
use crate::git::{Oid, Repo, real_path};
use crate::hooks::settings::{self, EditedSettings, Settings};
use crate::ops::Board;
use crate::{input, output};

const MAX_FILE_BYTES: usize = 4 << 20;

/// What `setup` did with one of an agent's settings files.
#[derive(Debug, Serialize)]
pub struct SettingsFile {
    pub path: String,
    pub changed: bool,
    /// A removal left an entry that is not as `setup` writes it.
    pub kept: bool,
}

/// Where a write to `path` would go. A committed link must not lead it out of the work tree.
fn write_target(top: &Path, path: &str) -> Result<PathBuf, String> {
    let resolved = real_path(top).zip(real_path(&top.join(path)));
    let (top, target) = resolved.ok_or("its links lead nowhere")?;
    // On some disks, `.GIT` is the git directory too.
    let first = target.strip_prefix(&top).ok().and_then(|below| below.iter().next());
    if first.is_none_or(|first| first.eq_ignore_ascii_case(".git")) {
        return Err(format!("a link leads to {}, outside the work tree", target.display()));
    }
    Ok(target)
}

/// The new text of a settings file, not yet written.
struct PlannedEdit {
    file: SettingsFile,
    is_toml: bool,
    /// The file's path, with links resolved.
    target: PathBuf,
    text: String,
}

fn refusal(path: &str, problem: &str) -> Error {
    Error::new(Code::InvalidInput, format!("cannot change {path}: {problem}"))
        .hint("nothing was changed; correct it and run `git board setup` again")
}

impl PlannedEdit {
    fn new(settings: &Settings, path: String, target: PathBuf, remove: bool) -> Result<Self> {
        let mut saved = String::new();
        if target.exists() {
            let bytes = input::read_file(&target, &format!("file {path}"), MAX_FILE_BYTES)?;
            saved = String::from_utf8(bytes).map_err(|_| refusal(&path, "it is not UTF-8 text"))?;
        }
        let EditedSettings { text, kept } =
            settings::edit(settings, &saved, remove).map_err(|problem| refusal(&path, &problem))?;
        let file = SettingsFile { path, changed: text != saved, kept };
        Ok(Self { file, is_toml: settings.is_toml(), target, text })
    }

    /// Empty text removes the file, unless it is a link.
    fn write(&self, top: &Path) -> std::io::Result<()> {
        let file = top.join(&self.file.path);
        if self.text.is_empty() && !file.is_symlink() {
            fs::remove_file(&file)?;
            // This removes only folders that are now empty.
            let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != top);
            let _ = folders.try_for_each(fs::remove_dir);
            return Ok(());
        }
        let is_empty_json = self.text.is_empty() && !self.is_toml;
        output::replace_file(&self.target, if is_empty_json { "{}\n" } else { &self.text })
    }
}

fn write_all(top: &Path, edits: Vec<PlannedEdit>) -> Result<Vec<SettingsFile>> {
    for edit in edits.iter().filter(|edit| edit.file.changed) {
        edit.write(top).cannot(format_args!("write {}", edit.file.path))?;
    }
    Ok(edits.into_iter().map(|edit| edit.file).collect())
}

/// Changes every file or, if one cannot be understood, none.
pub fn setup_project(files: &[Settings], remove: bool) -> Result<Vec<SettingsFile>> {
    let repo = Repo::discover()?;
    let top = repo.workdir().ok_or_else(|| {
        Error::new(Code::InvalidInput, "this repository has no work tree")
            .hint("run this in a clone")
    })?;
    let mut edits = Vec::new();
    for settings in files {
        let path = settings.path;
        let target = write_target(top, path).map_err(|problem| refusal(path, &problem))?;
        edits.push(PlannedEdit::new(settings, path.to_owned(), target, remove)?);
    }
    write_all(top, edits)
}

/// Changes a file in the folder of the user's own settings, wherever its links lead.
pub fn setup_user(folder: &Path, settings: &Settings, remove: bool) -> Result<Vec<SettingsFile>> {
    let file = folder.join(settings.path);
    let path = file.display().to_string();
    let target = real_path(&file).filter(|_| file.is_absolute());
    let target = target.ok_or_else(|| refusal(&path, "it leads nowhere"))?;
    write_all(folder, vec![PlannedEdit::new(settings, path, target, remove)?])
}

/// The commit whose files new worktrees begin with.
pub fn trunk_tip(repo: &Repo) -> Result<Option<Oid>> {
    Board::open(Repo::at(repo.workdir().unwrap_or(repo.git_dir()))?)?.project.trunk_tip()
}
