//! Making a checkout's tracked files exactly those of a commit, whatever was done in it before.
//!
//! Git rewrites a file if its size or times differ from those in the index. A gate can mislead
//! that index, by staging, by marking files or by making the checkout sparse. So we keep an index
//! of our own beside it, which describes the files as we wrote them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::checkout::NO_HOOKS;
use super::status::{copy_index, octal, records};
use crate::env;
use crate::error::{Context, Result};
use crate::files::remove_all;
use crate::git::{Entry, Oid, Repo, output};
use crate::model::{RepoPath, token};

/// In the checkout's git directory: our index.
pub(super) const OWN_INDEX: &str = "board-index";
/// Beside it: a hash of all that decided how blobs were turned into the files in that index.
pub(super) const CONVERSION: &str = "board-conversion";

const ATTRIBUTES: &str = ".gitattributes";

/// Turns off whatever would make git leave out a file, or overlook a change to one.
const SETTINGS: [&str; 9] = [
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.logAllRefUpdates=false",
    "submodule.recurse=false",
];

impl Repo {
    /// Checks out `commit` with a detached HEAD, and returns its files. Files that are right
    /// already keep their times, and untracked ones stay. Submodules are left to the caller.
    pub(super) fn write_exactly(&self, commit: Oid) -> Result<Vec<(RepoPath, Entry)>> {
        let own_index = self.git_dir().join(OWN_INDEX);
        let conversion_file = self.git_dir().join(CONVERSION);
        let earlier_conversion = std::fs::read_to_string(&conversion_file).ok();
        // If we are killed from here on, the next use writes every file again.
        remove_all(&conversion_file)?;
        if earlier_conversion.is_none() {
            remove_all(&own_index)?;
        }
        let commit = commit.to_string();
        let read_tree =
            || output(self.git_for_exact().args(["read-tree", "--reset", "-u", &commit]));
        read_tree()?;

        let files = self.files_in_own_index()?;
        let had_strays = self.remove_stray_git_files(&files)?;
        let conversion = self.conversion(&files);
        if had_strays || earlier_conversion.is_some_and(|earlier| earlier != conversion) {
            remove_all(&own_index)?;
            read_tree()?;
        }
        output(self.git_for_exact().args(["update-ref", "--no-deref", "HEAD", &commit]))?;
        let index = self.git_dir().join("index");
        copy_index(&own_index, &index)
            .and_then(|()| self.share(&index))
            .and_then(|()| self.write_shared(&conversion_file, conversion.as_bytes()))
            .cannot(format_args!("write to {}", self.git_dir().display()))?;
        Ok(files)
    }

    /// Makes the next checkout here write every file, so that each is newer than any earlier build.
    pub fn forget_file_times(&self) -> Result<()> {
        remove_all(&self.git_dir().join(CONVERSION))
    }

    fn git_for_exact(&self) -> Command {
        let mut command = self.git_that_may_fetch();
        command.args(NO_HOOKS).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command.env("GIT_INDEX_FILE", self.git_dir().join(OWN_INDEX));
        command.env("GIT_NO_REPLACE_OBJECTS", "1").env_remove("GIT_ATTR_SOURCE");
        self.fetch_all_lfs_files(&mut command);
        command
    }

    fn files_in_own_index(&self) -> Result<Vec<(RepoPath, Entry)>> {
        let file = |record: &[u8]| {
            let (about, path) = record.split_once_str("\t")?;
            let mut fields = about.split_str(" ");
            let mode = octal(fields.next()?)?.try_into().ok()?;
            Some((path.into(), Entry { mode, id: Oid::from_hex(fields.next()?).ok()? }))
        };
        let listed = output(self.git_for_exact().args(["ls-files", "--stage", "-z"]))?;
        Ok(records(&listed).filter_map(file).collect())
    }

    /// Removes each `.git` in a tracked folder, which git never lists, and each untracked
    /// `.gitattributes`. Returns whether there was one of the latter, which git will have obeyed.
    fn remove_stray_git_files(&self, files: &[(RepoPath, Entry)]) -> Result<bool> {
        let Some(top) = self.workdir() else { return Ok(false) };
        let folders: BTreeSet<_> = files.iter().flat_map(|(path, _)| path.folders()).collect();
        let tracked: BTreeSet<_> = attribute_files(files).map(|(path, _)| path).collect();
        let mut attributes = vec![RepoPath::from(ATTRIBUTES)];
        for folder in folders {
            remove_all(&folder.join(".git").in_checkout(top))?;
            attributes.push(folder.join(ATTRIBUTES));
        }
        attributes.retain(|path| !tracked.contains(path) && path.in_checkout(top).exists());
        attributes.iter().try_for_each(|path| remove_all(&path.in_checkout(top)))?;
        Ok(!attributes.is_empty())
    }

    /// A hash of the attributes and settings by which git turns a blob into a file.
    fn conversion(&self, files: &[(RepoPath, Entry)]) -> String {
        let mut parts = Vec::new();
        for (path, entry) in attribute_files(files) {
            parts.extend([path.as_bytes().to_vec(), entry.id.as_bytes().to_vec()]);
        }
        let mut keys = ["core.autocrlf", "core.eol", "core.symlinks"].map(String::from).to_vec();
        for filter in self.filters() {
            keys.extend(["smudge", "process"].map(|name| format!("filter.{filter}.{name}")));
        }
        parts.extend(keys.iter().map(|key| format!("{key}={:?}", self.config(key)).into_bytes()));
        let own_files = [Some(self.common_dir().join("info/attributes")), self.user_attributes()];
        for file in own_files.into_iter().flatten() {
            parts.push(std::fs::read(file).unwrap_or_default());
        }
        token(&parts.iter().map(Vec::as_slice).collect::<Vec<_>>())
    }

    /// The attributes file for all of the user's repositories.
    fn user_attributes(&self) -> Option<PathBuf> {
        match self.config("core.attributesFile") {
            Some(named) => match Path::new(&named).strip_prefix("~") {
                Ok(below_home) => Some(env::home()?.join(below_home)),
                Err(_) => Some(named.into()),
            },
            None => {
                let settings =
                    env::path("XDG_CONFIG_HOME").or_else(|| Some(env::home()?.join(".config")));
                Some(settings?.join("git/attributes"))
            }
        }
    }
}

fn attribute_files(files: &[(RepoPath, Entry)]) -> impl Iterator<Item = &(RepoPath, Entry)> {
    files.iter().filter(|(path, _)| path.file_name() == ATTRIBUTES)
}
