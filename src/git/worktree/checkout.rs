//! Making and removing worktrees.

use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use crate::error::{Context, Result};
use crate::git::{Oid, Repo, output};
use crate::model::RepoPath;

/// Somebody's checkout of the repository.
#[derive(Debug)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: Option<String>,
}

const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];

impl Repo {
    /// The common git directory, without the `worktrees/NAME/../..` by which a linked worktree
    /// reaches it.
    pub fn main_git_dir(&self) -> PathBuf {
        let common = self.common_dir();
        gix::path::realpath(common).unwrap_or_else(|_| common.to_owned())
    }

    /// A `git` command for making a checkout, for which a partial clone must fetch missing files.
    fn git_that_may_fetch(&self) -> std::process::Command {
        let mut command = crate::git::git();
        command.current_dir(self.workdir().unwrap_or(self.git_dir()));
        command
    }

    /// Runs `work` in a temporary checkout of `commit`, away from the user's.
    pub fn in_scratch<T>(&self, commit: Oid, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let folder = tempfile::Builder::new()
            .prefix("git-board-")
            .tempdir()
            .cannot("make a scratch folder")?;
        let path = folder.path().join(folder.path().file_name().unwrap_or_default());
        let add = ["worktree", "add", "-q", "--detach"];
        output(
            self.git_that_may_fetch().args(NO_HOOKS).args(add).arg(&path).arg(commit.to_string()),
        )?;
        let result = Self::at(&path).and_then(|scratch| work(&scratch));
        let _ = output(self.git().args(["worktree", "remove", "--force"]).arg(&path));
        result
    }

    /// In a scratch checkout: switches to `commit`, then takes `paths` from `other`. Ignored files
    /// stay.
    pub fn reset_scratch(&self, commit: Oid, other: Option<(Oid, &[RepoPath])>) -> Result<()> {
        let checkout = ["checkout", "-qf", "--detach", &commit.to_string()];
        output(self.git_that_may_fetch().args(NO_HOOKS).args(checkout))?;
        output(self.git().args(["clean", "-qfd"]))?;
        if let Some((other, paths)) = other {
            let source = format!("--source={other}");
            let restore = [
                "--literal-pathspecs",
                "restore",
                "-SW",
                &source,
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            ];
            self.git_with_input(&[&NO_HOOKS[..], &restore].concat(), &bstr::join([0], paths))?;
        }
        Ok(())
    }

    /// Adds a worktree on a new branch.
    pub fn add_worktree(&self, path: &Path, branch: &str, commit: Oid) -> Result<Self> {
        let add = ["worktree", "add", "-q", "--no-track", "-b", branch];
        output(self.git_that_may_fetch().args(add).arg(path).arg(commit.to_string()))?;
        Self::at(path)
    }

    /// Removes a worktree, which git refuses if it has changes or untracked files, and then its
    /// branch.
    pub fn remove_worktree(&self, worktree: &Worktree) -> Result<()> {
        output(self.git().args(["worktree", "remove"]).arg(&worktree.path))?;
        if let Some(branch) = &worktree.branch {
            self.git_line(&["branch", "-qD", "--", branch])?;
        }
        Ok(())
    }

    /// Every worktree, the main one first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut worktrees = Vec::<Worktree>::new();
        let listed = output(self.git().args(["worktree", "list", "--porcelain", "-z"]))?;
        for field in listed.split(|&byte| byte == 0) {
            if let Some(path) = field.strip_prefix(b"worktree ") {
                worktrees.push(Worktree { path: path.to_path_lossy().into_owned(), branch: None });
            } else if let Some(branch) = field.strip_prefix(b"branch refs/heads/")
                && let Some(last) = worktrees.last_mut()
            {
                last.branch = Some(branch.to_str_lossy().into_owned());
            }
        }
        Ok(worktrees)
    }

    /// Checks out a new branch at `commit`, unless local changes are in the way.
    pub fn switch_to_new(&self, branch: &str, commit: Oid) -> Result<()> {
        let switch = ["switch", "-q", "--no-overwrite-ignore", "-c", branch, &commit.to_string()];
        output(self.git_that_may_fetch().args(switch)).map(drop)
    }

    /// Moves HEAD and the files forward to `commit`, or changes nothing.
    pub fn fast_forward(&self, commit: Oid) -> Result<()> {
        let merge = [
            "merge",
            "-q",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            &commit.to_string(),
        ];
        output(self.git_that_may_fetch().args(merge)).map(drop)
    }
}
