//! Where a Backlog.md project keeps its tasks, and what its columns mean.
//!
//! The settings are in `backlog.config.yml` at the project's top, which may name any folder, or
//! else in the backlog folder itself. Backlog.md reads and writes them line by line, so the file as
//! a whole need not be valid YAML. Only the settings that matter here are parsed.

use std::path::{Component, Path, PathBuf};

use super::{MAX_FILE_BYTES, front};
use crate::error::{Code, Error, Result};
use crate::exchange::fields::is_word;
use crate::exchange::utf8;
use crate::input::read_file;

pub const ROOT_FILE: &str = "backlog.config.yml";
/// The backlog folder of a project that names none.
pub const DEFAULT_FOLDERS: [&str; 2] = ["backlog", ".backlog"];

pub struct Config {
    path: PathBuf,
    text: String,
}

/// The file of settings inside a backlog folder.
pub fn file_in(folder: &Path) -> Option<PathBuf> {
    ["config.yml", "config.yaml"].map(|name| folder.join(name)).into_iter().find(|it| it.is_file())
}

impl Config {
    fn read(path: PathBuf) -> Result<Self> {
        let bytes = read_file(&path, "file", MAX_FILE_BYTES)?;
        let text = String::from_utf8_lossy(&utf8(&bytes)).replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { path, text })
    }

    /// The settings at the top of `project`.
    pub fn at_top(project: &Path) -> Result<Option<Self>> {
        Some(project.join(ROOT_FILE)).filter(|file| file.is_file()).map(Self::read).transpose()
    }

    /// The settings that apply to a backlog folder: its project's, or else its own.
    pub fn of_folder(folder: &Path) -> Result<Option<Self>> {
        let real = dunce::canonicalize(folder).ok();
        // The folder may be a link to somewhere outside its project.
        let projects = folder.ancestors().skip(1).chain(real.iter().flat_map(|it| it.ancestors()));
        for project in projects {
            let Some(config) = Self::at_top(project)? else { continue };
            let folders = match config.folder() {
                Some(named) => vec![named],
                None => DEFAULT_FOLDERS.map(|name| project.join(name)).into(),
            };
            let is_for_it = folders.iter().any(|it| dunce::canonicalize(it).ok() == real);
            if is_for_it && config.setting("statuses").is_some() {
                return Ok(Some(config));
            }
        }
        file_in(folder).map(Self::read).transpose()
    }

    /// The index of a setting's line, and what follows its colon there.
    fn setting(&self, name: &str) -> Option<(usize, &str)> {
        self.text.lines().enumerate().find_map(|(index, line)| {
            let (key, value) = line.split_once(':')?;
            is_word(key.trim().trim_matches(['"', '\'']), name).then(|| (index, value.trim()))
        })
    }

    /// The backlog folder that it names. Backlog.md ignores one that is outside the project.
    pub fn folder(&self) -> Option<PathBuf> {
        let (_, value) = self.setting("backlogdirectory")?;
        let name = match value.strip_prefix(['"', '\'']) {
            Some(quoted) => quoted.split(&value[..1]).next()?,
            None => value.split(" #").next()?,
        };
        let name = PathBuf::from(name.trim().replace('\\', "/"));
        let parts: Vec<_> = name.components().filter(|part| *part != Component::CurDir).collect();
        let is_inside = parts.iter().all(|part| matches!(part, Component::Normal(_)));
        (is_inside && !parts.is_empty())
            .then(|| self.path.with_file_name(PathBuf::from_iter(parts)))
    }

    /// The board's columns from left to right, in small letters.
    pub fn columns(&self) -> Result<Vec<String>> {
        let Some((index, value)) = self.setting("statuses") else { return Ok(Vec::new()) };
        let is_next_setting = |line: &&str| {
            let line = line.trim_start();
            line.starts_with(char::is_alphabetic) && line.contains(':')
                || ["---", "..."].contains(&line)
        };
        let more: Vec<_> =
            self.text.lines().skip(index + 1).take_while(|it| !is_next_setting(it)).collect();
        // With blank lines in front, an error names the line's number in the file.
        let yaml = format!("{}statuses: {value}\n{}", "\n".repeat(index), more.join("\n"));
        let columns = front::parse(&yaml).and_then(|mut fields| fields.texts("statuses"));
        let columns = columns.map_err(|problem| {
            let message = format!("cannot read `statuses` in {}: {problem}", self.path.display());
            Error::new(Code::InvalidInput, message)
                .hint("they tell which tasks are finished; correct them, and run this again")
        })?;
        Ok(columns.iter().map(|it| it.trim().trim_end_matches('.').to_lowercase()).collect())
    }
}
