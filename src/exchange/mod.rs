//! Other trackers' formats and our own export, read into what an import writes.

pub mod archive;
mod backlog;
mod beads;
mod fields;
mod forge;
mod git_bug;
pub mod github;
mod item;
mod json;
pub mod merge;

use std::path::Path;

pub use item::Item;
use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::input;
use crate::model::text::words;

/// Bytes in a file to import.
const LIMIT: usize = 2_000_000_000;
/// Bytes from a pipe, which must be held before it is known to end.
const PIPED: usize = 250_000_000;
/// Broken records in a file, each of which is kept to be named.
const BROKEN: usize = 100_000;

const SPLIT: &str = "split it, and import each part";

words! {
    /// A kind of input.
    Format {
        Beads = "beads",
        Backlog = "backlog",
        GitBug = "git-bug",
        GitHub = "github",
        GitLab = "gitlab",
        Export = "export",
    }
}

/// A record that cannot be imported.
#[derive(Clone, Debug, Serialize)]
pub struct Broken {
    /// Its line, its file or its ref.
    pub place: String,
    pub problem: String,
}

/// A record's content, or what is wrong with it.
type Parsed<T> = std::result::Result<T, String>;

/// Everything that an input holds.
pub struct Input {
    pub format: Format,
    pub items: Vec<Item>,
    /// An export's events.
    pub lines: Vec<archive::Line>,
    /// Records that were deleted there, or are not tasks.
    pub skipped: usize,
    pub broken: Vec<Broken>,
}

impl Input {
    fn new(format: Format) -> Self {
        Self { format, items: Vec::new(), lines: Vec::new(), skipped: 0, broken: Vec::new() }
    }

    /// Gives up on a file with too many broken records.
    fn check_broken(&self) -> Result<()> {
        let [Broken { place, problem }, ..] = &self.broken[..] else { return Ok(()) };
        if self.broken.len() <= BROKEN {
            return Ok(());
        }
        let message =
            format!("the input is over the limit of {BROKEN} broken records; {place}: {problem}");
        Err(Error::new(Code::TooLarge, message).hint("nothing was written; correct the input"))
    }

    /// Takes one record, which is `None` if it is to be skipped.
    fn add(&mut self, place: String, record: Parsed<Option<Item>>) {
        match record.and_then(|item| item.map(Item::checked).transpose()) {
            Ok(Some(item)) => self.items.push(Item { place, ..item }),
            Ok(None) => self.skipped += 1,
            Err(problem) => self.broken.push(Broken { place, problem }),
        }
    }
}

fn unrecognised(message: String) -> Error {
    Error::new(Code::InvalidInput, message).hint(
        "give beads JSONL, a Backlog.md folder, a repository with git-bug's refs, the JSON of `gh issue list` or `glab issue list`, or an export",
    )
}

/// Reads JSON from a file, a pipe, or with `-` the standard input.
fn read_json(path: &Path, only: Option<Format>) -> Result<Input> {
    const SAVE: &str = "save it as a file, and import that";
    let (is_stdin, name) = (path == Path::new("-"), path.display().to_string());
    let (name, bytes, remedy) = if is_stdin {
        ("the standard input", input::read(std::io::stdin(), "standard input", PIPED), SAVE)
    } else if path.is_file() {
        (&*name, input::read_file(path, "file", LIMIT), SPLIT)
    } else {
        (&*name, input::read_file(path, "stream", PIPED), SAVE)
    };
    let bytes = bytes
        .map_err(|error| if error.code == Code::TooLarge { error.hint(remedy) } else { error })?;
    json::read(&bytes, name, only)
}

/// Reads a file, a folder, or with `-` the standard input. `only` picks one of a folder's trackers.
pub fn read(path: &Path, only: Option<Format>) -> Result<Input> {
    if path == Path::new("-") || !path.is_dir() {
        return read_json(path, only);
    }
    let wanted = |format| only.is_none_or(|only| only == format);
    let names = [".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl"];
    let beads = names.map(|name| path.join(name)).into_iter().find(|file| file.is_file());
    let is_root = path.join(".git").exists() || path.join("objects").is_dir();
    let repo = (is_root && wanted(Format::GitBug)).then(|| Repo::at(path)).transpose()?;
    match (
        beads.filter(|_| wanted(Format::Beads)),
        backlog::find(path).filter(|_| wanted(Format::Backlog)),
        repo.filter(git_bug::is_in),
    ) {
        (Some(file), None, None) => read_json(&file, only),
        (None, Some(folder), None) => backlog::read(&folder),
        (None, None, Some(repo)) => git_bug::read(&repo),
        (None, None, None) => {
            Err(unrecognised(format!("{} holds no tracker that can be imported", path.display())))
        }
        _ => Err(Error::new(
            Code::InvalidInput,
            format!("{} holds more than one tracker", path.display()),
        )
        .hint("pick one with `--format beads`, `--format backlog` or `--format git-bug`")),
    }
}
