//! What is checked out, here and in the repository's other worktrees.

mod checkout;
mod exact;
mod filter_keys;
mod leftovers;
mod merge;
mod status;
mod submodules;
mod unlisted;
mod untracked;

use std::path::{Path, PathBuf};

pub use checkout::Worktree;
pub use merge::Credits;
pub use status::WorktreeStatus;

use super::{Oid, Repo, output};
use crate::error::Result;
use crate::files::children;
use crate::model::RepoPath;

#[derive(Clone, Debug, Default)]
pub struct Head {
    /// None when detached.
    pub branch: Option<String>,
    /// None when unborn.
    pub commit: Option<Oid>,
}

impl Repo {
    pub fn head(&self) -> Result<Head> {
        let target = self.read_symbolic("HEAD")?;
        let commit = match &target {
            Some(name) => self.read_ref(name)?,
            None => self.resolve("HEAD"),
        };
        let branch = target.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
        Ok(Head { branch, commit })
    }

    /// The ref through which any worktree can read this one's HEAD.
    pub fn head_name(&self) -> String {
        match self.git_dir().file_name().filter(|_| self.is_linked()) {
            Some(name) => format!("worktrees/{}/HEAD", name.display()),
            None => "main-worktree/HEAD".to_owned(),
        }
    }

    /// The git directory of the worktree that has this [`Self::head_name`].
    pub fn git_dir_of(&self, head_name: &str) -> PathBuf {
        match head_name.strip_suffix("/HEAD").filter(|name| name.starts_with("worktrees/")) {
            Some(linked) => self.common_dir().join(linked),
            None => self.common_dir().to_owned(),
        }
    }

    /// The git directory of every worktree.
    pub fn git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let linked = std::fs::read_dir(self.common_dir().join("worktrees")).into_iter().flatten();
        linked.flatten().map(|dir| dir.path()).chain([self.common_dir().to_owned()])
    }

    pub fn is_rebasing(&self) -> bool {
        ["rebase-merge", "rebase-apply"].iter().any(|name| self.git_dir().join(name).exists())
    }

    /// Whether any worktree is rebasing or bisecting `branch`, and so will set or return to it.
    pub fn is_mid_operation(&self, branch: &str) -> bool {
        /// The files in a git directory that name the branch of a rebase or a bisection.
        const STATE_FILES: [&str; 4] = [
            "rebase-merge/head-name",
            "rebase-merge/update-refs",
            "rebase-apply/head-name",
            "BISECT_START",
        ];
        let names_it = |file: PathBuf| {
            let text = std::fs::read_to_string(file).unwrap_or_default();
            text.lines().any(|line| line.strip_prefix("refs/heads/").unwrap_or(line) == branch)
        };
        self.git_dirs().any(|dir| STATE_FILES.iter().any(|file| names_it(dir.join(file))))
    }

    /// A path from the current folder as one from the top of the work tree, if it is inside that.
    pub fn path_from_top(&self, path: &Path) -> Option<RepoPath> {
        let here = std::env::current_dir().ok()?;
        let whole = gix::path::normalize(here.join(path).into(), &here)?;
        let inside = whole.strip_prefix(gix::path::realpath(self.workdir()?).ok()?).ok()?;
        Some(bstr::join("/", inside.iter().map(|part| part.as_encoded_bytes())).into())
    }

    /// What is directly in a folder of this checkout.
    pub fn children_of(&self, folder: &RepoPath) -> Vec<RepoPath> {
        let entries = children(&self.path_of(folder));
        let names = entries.iter().filter_map(|entry| entry.file_name());
        names.map(|name| folder.join_path(&name.as_encoded_bytes().into())).collect()
    }

    /// Where a path of the tree is in this checkout.
    pub fn path_of(&self, path: &RepoPath) -> PathBuf {
        path.in_checkout(self.workdir().unwrap_or(self.git_dir()))
    }

    /// Whether git tracks any file at or below `path`.
    pub fn tracks(&self, path: &Path) -> bool {
        let listed = output(self.git().args(["--literal-pathspecs", "ls-files", "--"]).arg(path));
        listed.is_ok_and(|files| !files.is_empty())
    }
}
