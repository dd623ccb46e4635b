//! The content of changes, in commits and in the work tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Edit, Entry, Oid, Repo, WorktreeStatus, output};
use crate::error::{Result, none_if_unknown};
use crate::model::RepoPath;

/// Bytes in a file whose text is read.
pub const TEXT_LIMIT: u64 = 4 << 20;

/// One side of a change to a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Absent,
    /// With LF line ends and no byte-order mark.
    Text(String),
    /// Binary, a link, a submodule, or not asked for.
    Other,
    /// Too large, or not in this clone.
    Unreadable,
}

impl Content {
    pub fn of(bytes: &[u8]) -> Self {
        if bytes.len() as u64 > TEXT_LIMIT {
            return Self::Unreadable;
        }
        if bytes.iter().take(8000).any(|&byte| byte == 0) {
            return Self::Other;
        }
        let text = String::from_utf8_lossy(bytes);
        Self::Text(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    pub fn on_disk(file: &Path, is_wanted: bool) -> Self {
        match file.symlink_metadata() {
            Err(_) => Self::Absent,
            Ok(found) if !is_wanted || !found.is_file() => Self::Other,
            Ok(found) if found.len() > TEXT_LIMIT => Self::Unreadable,
            Ok(_) => std::fs::read(file).map_or(Self::Unreadable, |bytes| Self::of(&bytes)),
        }
    }

    /// Empty unless it is text.
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

/// A changed file.
#[derive(Clone, Debug)]
pub struct File {
    pub path: RepoPath,
    pub before: Content,
    pub after: Content,
}

impl Repo {
    pub fn content(&self, entry: Option<Entry>, is_wanted: bool) -> Result<Content> {
        let Some(entry) = entry else { return Ok(Content::Absent) };
        if !is_wanted || !entry.is_file() {
            return Ok(Content::Other);
        }
        Ok(match none_if_unknown(self.size(entry.id))? {
            Some(..=TEXT_LIMIT) => Content::of(&self.blob(entry.id)?),
            _ => Content::Unreadable,
        })
    }

    /// The files that differ from `base`, sorted by path: those in `edits`, which are committed,
    /// and those in `status`, which are not. Only the text of paths that `wants` picks is read.
    pub fn changed_files(
        &self,
        base: Option<Oid>,
        edits: &[Edit],
        status: &WorktreeStatus,
        wants: impl Fn(&RepoPath) -> bool,
    ) -> Result<Vec<File>> {
        let mut files = BTreeMap::new();
        for Edit { path, before, after } in edits {
            let is_wanted = wants(path);
            let before = self.content(*before, is_wanted)?;
            let after = self.content(*after, is_wanted)?;
            files.insert(path.clone(), File { path: path.clone(), before, after });
        }
        let top = self.workdir().map_or_else(PathBuf::new, Path::to_owned);
        for path in [status.changed(), status.untracked()].concat() {
            // Git ends the name of a nested repository with a slash.
            let path = RepoPath::from(path.as_bytes().trim_end_with(|c| c == '/'));
            // An uncommitted change may undo a committed one, which only the text can show.
            let is_committed = files.remove(&path).is_some();
            let is_wanted = is_committed || wants(&path);
            let entry = base.map(|base| self.entry(base, &path)).transpose()?.flatten();
            let before = self.content(entry, is_wanted)?;
            let after = Content::on_disk(&path.in_checkout(&top), is_wanted);
            let is_comparable = matches!(before, Content::Absent | Content::Text(_));
            let is_undone = is_committed && is_comparable && before == after;
            if !is_undone {
                files.insert(path.clone(), File { path, before, after });
            }
        }
        Ok(files.into_values().collect())
    }

    pub fn ignores(&self, path: &RepoPath) -> bool {
        // With `./` in front, no name reads as an option or as a pathspec's magic.
        let relative = path.in_checkout(Path::new("."));
        output(self.git().args(["check-ignore", "-q", "--"]).arg(relative)).is_ok()
    }
}
