//! Import and export formats.
//!
//! [`read`] turns a file or a folder into an [`Input`], with one module for each format. `merge`
//! then writes the input's items as cards. `archive` is our own format, which carries events.

pub mod archive;
mod backlog;
mod beads;
pub mod confidential;
mod fields;
mod forge;
mod git_bug;
pub mod github;
mod item;
mod json;
pub mod merge;
mod record;
mod task_master;
mod waiting;

use std::borrow::Cow;
use std::path::Path;

use camino::Utf8Path;
pub use item::SourceItem;
use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::input;
use crate::model::text::words;

const MAX_FILE_BYTES: usize = 2_000_000_000;
/// Lower than a file's limit, since a pipe's length is known only once all of it is in memory.
const MAX_PIPED_BYTES: usize = 250_000_000;
/// Each broken record is kept in memory, to be listed.
const MAX_BROKEN_RECORDS: usize = 100_000;

const HINT_SPLIT: &str = "split it, and import each part";

words! {
    /// A kind of input.
    ImportFormat {
        Beads = "beads",
        Backlog = "backlog",
        TaskMaster = "task-master",
        GitBug = "git-bug",
        GitHub = "github",
        GitLab = "gitlab",
        Export = "export",
    }
}

/// A record that cannot be imported.
#[derive(Clone, Debug, Serialize)]
pub struct BrokenRecord {
    /// Its line, its file or its ref.
    pub place: String,
    pub problem: String,
}

/// A record's content, or what is wrong with it.
type Parsed<T> = std::result::Result<T, String>;

/// Everything that was read from one file, folder or repository.
///
/// It has `items` if it came from another tracker, and `lines` if it is our own export. A broken
/// record does not end the reading, so that the user learns of all of them at once.
pub struct Input {
    pub format: ImportFormat,
    pub items: Vec<SourceItem>,
    /// An export's events.
    pub lines: Vec<archive::ArchivedEvent>,
    /// Records that were deleted there, or are not tasks.
    pub skipped: usize,
    pub broken: Vec<BrokenRecord>,
    /// The host and `OWNER/NAME`, if the items are those of a private repository.
    pub private_repository: Option<(String, String)>,
    /// Why the input may not be all that the user meant to import.
    pub warnings: Vec<Error>,
}

impl Input {
    fn new(format: ImportFormat) -> Self {
        Self {
            format,
            items: Vec::new(),
            lines: Vec::new(),
            skipped: 0,
            broken: Vec::new(),
            private_repository: None,
            warnings: Vec::new(),
        }
    }

    /// Gives up on a file with too many broken records.
    fn check_broken(&self) -> Result<()> {
        let [BrokenRecord { place, problem }, ..] = &self.broken[..] else { return Ok(()) };
        if self.broken.len() <= MAX_BROKEN_RECORDS {
            return Ok(());
        }
        let message = format!(
            "the input is over the limit of {MAX_BROKEN_RECORDS} broken records; {place}: {problem}"
        );
        Err(Error::new(Code::TooLarge, message).hint("nothing was written; correct the input"))
    }

    /// Takes one record, which is `None` if it is to be skipped.
    fn add(&mut self, place: String, record: Parsed<Option<SourceItem>>) {
        match record.and_then(|item| item.map(SourceItem::checked).transpose()) {
            Ok(Some(item)) => self.items.push(SourceItem { place, ..item }),
            Ok(None) => self.skipped += 1,
            Err(problem) => self.broken.push(BrokenRecord { place, problem }),
        }
    }
}

fn unrecognised(message: String) -> Error {
    Error::new(Code::InvalidInput, message).hint(
        "give beads JSONL, a Backlog.md folder, task-master's tasks.json, a repository with \
         git-bug's refs, the JSON of `gh issue list` or `glab issue list`, or an export",
    )
}

/// Text without its byte-order mark, and in UTF-8 if the mark says UTF-16, as PowerShell's `>` does.
/// Bytes that are not text stay, so that only their record is broken.
fn utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    let Some((encoding, mark)) = encoding_rs::Encoding::for_bom(bytes) else { return bytes.into() };
    let bytes = &bytes[mark..];
    match encoding.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(Cow::Owned(text)) => text.into_bytes().into(),
        _ => bytes.into(),
    }
}

/// Reads JSON from a file, a pipe, or with `-` the standard input.
fn read_json(path: &Utf8Path, only: Option<ImportFormat>) -> Result<Input> {
    let is_stdin = path == "-";
    let is_file = !is_stdin && path.is_file();
    let bytes = if is_stdin {
        input::read(std::io::stdin(), "standard input", MAX_PIPED_BYTES)
    } else if is_file {
        input::read_file(path.as_std_path(), "file", MAX_FILE_BYTES)
    } else {
        input::read_file(path.as_std_path(), "stream", MAX_PIPED_BYTES)
    };
    let bytes = bytes.map_err(|error| match error.code {
        Code::TooLarge if is_file => error.hint(HINT_SPLIT),
        Code::TooLarge => error.hint("save it as a file, and import that"),
        _ => error,
    })?;
    let name = if is_stdin { "the standard input" } else { path.as_str() };
    let mut input = json::read(&bytes, name, only)?;
    if is_file && input.format == ImportFormat::Beads {
        input.warnings.extend(beads::project::stale_export(path));
    }
    Ok(input)
}

/// The repository at exactly `path`, if it has git-bug's refs.
fn git_bug_repo(path: &Path) -> Result<Option<Repo>> {
    if !path.join(".git").exists() && !path.join("objects").is_dir() {
        return Ok(None);
    }
    Ok(Some(Repo::at(path)?).filter(git_bug::is_in))
}

/// Reads a file, a folder, or with `-` the standard input. `only` picks one of a folder's trackers.
pub fn read(path: &Utf8Path, only: Option<ImportFormat>) -> Result<Input> {
    if path.ends_with(backlog::ROOT_FILE) && path.is_file() {
        return read_folder(&path.with_file_name("."), Some(ImportFormat::Backlog));
    }
    if path == "-" || !path.is_dir() { read_json(path, only) } else { read_folder(path, only) }
}

fn read_folder(path: &Utf8Path, only: Option<ImportFormat>) -> Result<Input> {
    let wanted = |format| only.is_none_or(|only| only == format);
    let beads = beads::project::find(path).filter(|_| wanted(ImportFormat::Beads));
    let tasks = task_master::find(path).filter(|_| wanted(ImportFormat::TaskMaster));
    // These two searches can fail, so neither is tried unless it is wanted.
    let backlog =
        if wanted(ImportFormat::Backlog) { backlog::find(path.as_std_path())? } else { None };
    let repo = if wanted(ImportFormat::GitBug) { git_bug_repo(path.as_std_path())? } else { None };
    let unexported = beads::project::missing_export(path)
        .filter(|_| beads.is_none() && wanted(ImportFormat::Beads));
    let mut input = match (beads, backlog, repo, &tasks) {
        (Some(file), None, None, _) => read_json(&file, only)?,
        (None, Some(folder), None, _) => backlog::read(&folder)?,
        (None, None, Some(repo), _) => git_bug::read(&repo)?,
        (None, None, None, Some(file)) => read_json(file, Some(ImportFormat::TaskMaster))?,
        (None, None, None, None) => {
            let nothing = || unrecognised(format!("{path} holds no tracker that can be imported"));
            let no_tasks = backlog::missing_folder(path.as_std_path());
            let no_tasks = no_tasks.filter(|_| wanted(ImportFormat::Backlog));
            return Err(unexported.or(no_tasks).unwrap_or_else(nothing));
        }
        _ => {
            return Err(Error::new(
                Code::InvalidInput,
                format!("{path} holds more than one tracker"),
            )
            .hint("pick one with `--format beads`, `backlog`, `task-master` or `git-bug`"));
        }
    };
    input.warnings.extend(unexported);
    // Other tools have a `tasks.json` too, so it does not stand in the way of another tracker.
    if let Some(file) = tasks.filter(|_| input.format != ImportFormat::TaskMaster) {
        let warning = Error::new(Code::InvalidInput, format!("{file} is left out"));
        input
            .warnings
            .push(warning.hint("if it is task-master's, `--format task-master` imports it"));
    }
    Ok(input)
}
