//! The content of changes, in commits and in the work tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

pub use super::content::{Content, TEXT_LIMIT};
use super::{Edit, Oid, Repo, WorktreeStatus, output};
use crate::error::Result;
use crate::model::RepoPath;

/// A changed file.
#[derive(Clone, Debug)]
pub struct File {
    pub path: RepoPath,
    pub before: Content,
    pub after: Content,
}

impl Repo {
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
