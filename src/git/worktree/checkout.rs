//! Making and removing worktrees.

use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use crate::error::Result;
use crate::git::{Oid, Repo, git, output, real_path};

/// Somebody's checkout of the repository.
#[derive(Debug)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: Option<String>,
    pub is_locked: bool,
}

/// Turns off the hooks that are files, and the one that git's config may run after a checkout.
pub(super) const NO_HOOKS: [&str; 4] =
    ["-c", "core.hooksPath=/dev/null", "-c", "hook.post-checkout.enabled=false"];

impl Repo {
    /// The common git directory, without the `worktrees/NAME/../..` by which a linked worktree
    /// reaches it.
    pub fn main_git_dir(&self) -> PathBuf {
        let common = self.common_dir();
        gix::path::realpath(common).unwrap_or_else(|_| common.to_owned())
    }

    /// The top of the main worktree. None if the repository is bare, or if this is a linked worktree
    /// of a separate git directory, which keeps no record of where its main one is.
    pub fn main_worktree(&self) -> Option<PathBuf> {
        if !self.is_linked() {
            return real_path(self.workdir()?);
        }
        let common = self.main_git_dir();
        if let Some(top) = self.config("core.worktree") {
            return real_path(&common.join(top));
        }
        let is_inside = common.ends_with(".git") && self.config_flag("core.bare") != Some(true);
        common.parent().filter(|_| is_inside).map(PathBuf::from)
    }

    /// Adds a worktree on a branch that is new or at `commit`, and has `prepare` finish it. If any
    /// step fails, the worktree, a new branch and the folders made for them are removed again.
    pub fn add_worktree(
        &self,
        path: &Path,
        branch: &str,
        commit: Oid,
        prepare: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let new_folders: Vec<_> =
            path.ancestors().take_while(|folder| folder.symlink_metadata().is_err()).collect();
        // The branch is made apart, so that a failure never removes one that somebody else made.
        let is_new = self.branch_tip(branch)? != Some(commit);
        if is_new {
            self.git_line(&[
                "branch",
                "-q",
                "--no-track",
                "--no-recurse-submodules",
                branch,
                &commit.to_string(),
            ])?;
        }
        let add = || prepare(&self.add_worktree_on(branch, path, commit)?);
        let Err(mut error) = add() else { return Ok(()) };
        if let Err(left) = self.discard_worktree_and_branch(path, is_new.then_some(branch)) {
            error.message += &format!("\n{branch} could not be removed again: {left}");
        }
        for folder in new_folders {
            // This fails if the folder holds another worktree by now.
            let _ = std::fs::remove_dir(folder);
        }
        Err(error)
    }

    fn add_worktree_on(&self, branch: &str, path: &Path, commit: Oid) -> Result<Self> {
        let mut add = self.git_that_may_fetch();
        add.args(["worktree", "add", "-q"]);
        if !self.may_have_filter_keys() {
            output(add.arg(path).arg(branch))?;
            return Self::open_own_worktree(path);
        }
        // These are the steps of `git worktree add`, with the keys put in place before the files.
        output(add.arg("--no-checkout").arg(path).arg(branch))?;
        let worktree = Self::open_own_worktree(path)?;
        self.lend_filter_keys(&real_path(worktree.git_dir()).unwrap_or_default());
        let reset = ["reset", "-q", "--hard", "--no-recurse-submodules"];
        output(worktree.git_that_may_fetch().args(reset))?;
        let mut hook = git();
        worktree.vouch_to(hook.current_dir(path));
        hook.args(["hook", "run", "--ignore-missing", "post-checkout", "--"]);
        output(hook.args([Oid::null(commit.kind()), commit].map(|id| id.to_string())).arg("1"))?;
        Ok(worktree)
    }

    fn discard_worktree_and_branch(&self, path: &Path, branch: Option<&str>) -> Result<()> {
        let is_ours = |worktree: &Worktree| real_path(&worktree.path) == real_path(path);
        // Git keeps the worktree if only the `post-checkout` hook failed.
        if self.worktrees()?.iter().any(is_ours) {
            self.discard_worktree(path)?;
        }
        let Some(branch) = branch else { return Ok(()) };
        // A hook that refuses every change to refs must not keep this one.
        self.git_line(&[&NO_HOOKS[..], &["branch", "-qD", "--", branch]].concat()).map(drop)
    }

    /// Removes a worktree that this process made, even if it is changed or locked.
    fn discard_worktree(&self, path: &Path) -> Result<()> {
        output(self.git().args(["worktree", "remove", "--force", "--force"]).arg(path)).map(drop)
    }

    /// Removes a worktree, which is open as `checkout`, and then its branch. Git refuses if it has
    /// changes or untracked files. If it has submodules, the caller must have checked that.
    pub fn remove_worktree(&self, worktree: &Worktree, checkout: &Self) -> Result<()> {
        let force = checkout.git_dir().join("modules").exists().then_some("--force");
        output(self.git().args(["worktree", "remove"]).args(force).arg(&worktree.path))?;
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
                worktrees.push(Worktree {
                    path: path.to_path_lossy().into_owned(),
                    branch: None,
                    is_locked: false,
                });
            } else if field.starts_with(b"locked")
                && let Some(last) = worktrees.last_mut()
            {
                last.is_locked = true;
            } else if let Some(branch) = field.strip_prefix(b"branch refs/heads/")
                && let Some(last) = worktrees.last_mut()
            {
                last.branch = Some(branch.to_str_lossy().into_owned());
            }
        }
        // Git lists a separate git directory, such as a submodule's, in place of its work tree.
        if let Some((main, top)) = worktrees.first_mut().zip(self.main_worktree()) {
            main.path = top;
        }
        Ok(worktrees)
    }

    /// Checks out a branch, made at `commit` or moved there, unless local changes are in the way.
    pub fn switch_to(&self, branch: &str, commit: Oid) -> Result<()> {
        let switch = ["switch", "-q", "--no-overwrite-ignore", "-C", branch, &commit.to_string()];
        output(self.git_that_may_fetch().args(switch)).map(drop)
    }

    /// Moves a branch that no worktree has checked out.
    pub fn move_branch(&self, branch: &str, commit: Oid) -> Result<()> {
        self.git_line(&["branch", "-qf", "--no-track", branch, &commit.to_string()]).map(drop)
    }

    /// Leaves the branch that is checked out, and changes no file.
    pub fn detach(&self) -> Result<()> {
        self.git_line(&[&NO_HOOKS[..], &["switch", "-q", "--detach"]].concat()).map(drop)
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
