//! Listing the files that git does not track.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use super::status::records;
use crate::error::Result;
use crate::git::command::{failure, run};
use crate::git::{Repo, output};
use crate::model::RepoPath;

impl Repo {
    /// The ignored files. A folder that is ignored whole is one path.
    pub fn ignored_paths(&self) -> Result<Vec<RepoPath>> {
        self.list_others(&["--directory", "--ignored", "--exclude-standard"])
    }

    /// The untracked files that the patterns in a file match, and the folders that they match whole.
    pub fn untracked_matching(&self, list: &Path) -> Result<(Vec<RepoPath>, HashSet<RepoPath>)> {
        let options =
            ["--directory".as_ref(), "--ignored".as_ref(), "-X".as_ref(), list.as_os_str()];
        let whole = self.list_others::<&OsStr>(&options)?;
        Ok((self.list_others(&options[1..])?, whole.into_iter().collect()))
    }

    /// Those of `paths` that git would ignore. They need not exist.
    pub fn ignored_among(&self, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
        // With `./` in front, no name reads as a pathspec's magic.
        let input: Vec<_> =
            paths.iter().flat_map(|it| [b"./", it.as_bytes(), b"\0"].concat()).collect();
        let mut check = self.git();
        check.args(["check-ignore", "--no-index", "-z", "--stdin"]).stdin(self.input_file(&input)?);
        let reply = run(&mut check)?;
        // It exits with 1 if none is ignored.
        if !matches!(reply.status.code(), Some(0 | 1)) {
            return Err(failure(&check, &reply));
        }
        Ok(records(&reply.stdout).map(|it| it.strip_prefix(b"./").unwrap_or(it).into()).collect())
    }

    /// The paths that `git ls-files --others` lists with these options, without a final slash.
    pub(super) fn list_others<T: AsRef<OsStr>>(&self, options: &[T]) -> Result<Vec<RepoPath>> {
        let listed = output(self.git().args(["ls-files", "--others", "-z"]).args(options))?;
        Ok(records(&listed).map(|path| path.strip_suffix(b"/").unwrap_or(path).into()).collect())
    }
}
