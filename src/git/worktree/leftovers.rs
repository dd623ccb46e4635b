//! Committing or clearing what an agent has left in a worktree.

use std::process::Command;

use bstr::ByteSlice;

use super::checkout::NO_HOOKS;
use super::status::records;
use crate::error::Result;
use crate::git::command::{output_with_input, run};
use crate::git::content::Content;
use crate::git::{Oid, Repo, output};
use crate::model::RepoPath;

impl Repo {
    /// Merges `commit` into HEAD. Files that conflict keep their markers.
    pub fn merge_leaving_conflicts(&self, commit: Oid, actor: &str) -> Result<()> {
        let mut merge = self.git_as_user(actor);
        merge.args(NO_HOOKS).args(["merge", "-q", "--no-edit", "--ff", "-m", "Merge the trunk"]);
        match output(merge.arg(commit.to_string())) {
            Err(error) if self.unmerged()?.is_empty() => Err(error),
            _ => Ok(()),
        }
    }

    /// Checks out `branch`, and carries the uncommitted changes over.
    pub fn switch_with_changes(&self, branch: &str) -> Result<()> {
        output(self.git_that_may_fetch().args(NO_HOOKS).args(["switch", "-q", branch])).map(drop)
    }

    /// Moves `branch` to HEAD and checks it out. No file changes, and a merge goes on.
    pub fn call_head(&self, branch: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        output(self.git().args(NO_HOOKS).args(["update-ref", &name, "HEAD"]))?;
        output(self.git().args(NO_HOOKS).args(["symbolic-ref", "HEAD", &name])).map(drop)
    }

    /// Moves HEAD's branch back to `commit`, and leaves what came after it staged.
    pub fn uncommit_to(&self, commit: Oid) -> Result<()> {
        output(self.git().args(NO_HOOKS).args(["reset", "-q", "--soft", &commit.to_string()]))
            .map(drop)
    }

    /// Removes the locks that a killed git has left on this worktree's index and HEAD. No git may
    /// be running in it.
    pub fn remove_own_locks(&self) {
        for name in ["index.lock", "HEAD.lock"] {
            let _ = std::fs::remove_file(self.git_dir().join(name));
        }
    }

    fn unmerged(&self) -> Result<Vec<RepoPath>> {
        let listed = output(self.git().args(["diff", "--name-only", "-z", "--diff-filter=U"]))?;
        Ok(records(&listed).map(RepoPath::from).collect())
    }

    pub fn is_merging(&self) -> bool {
        self.git_dir().join("MERGE_HEAD").exists()
    }

    /// Whether a rebase, a cherry-pick or the like has stopped halfway.
    pub fn is_mid_sequence(&self) -> bool {
        ["rebase-merge", "rebase-apply", "sequencer"]
            .iter()
            .any(|it| self.git_dir().join(it).exists())
    }

    /// In a merge of `theirs` into `ours`: the conflicts that git cannot mark, as in a binary or a
    /// deleted file, where the file is still as git left it.
    pub fn untouched_conflicts_without_markers(
        &self,
        ours: Oid,
        theirs: Oid,
    ) -> Result<Vec<RepoPath>> {
        let mut untouched = Vec::new();
        for path in self.unmerged()? {
            let sides = [self.entry(ours, &path)?, self.entry(theirs, &path)?];
            let is_text = |side| matches!(self.content(side, true), Ok(Content::Text(_)));
            let Some(left) = sides[0].or(sides[1]).filter(|_| !sides.into_iter().all(is_text))
            else {
                continue;
            };
            let now = output(self.git().args(["hash-object", "--"]).arg(self.path_of(&path)));
            if !left.is_file() || now.is_ok_and(|id| id.trim() == left.id.to_string().as_bytes()) {
                untouched.push(path);
            }
        }
        Ok(untouched)
    }

    /// Of `paths`, those whose files are not as `MERGE_HEAD` has them.
    pub fn differing_from_merge_head(&self, paths: Vec<RepoPath>) -> Result<Vec<RepoPath>> {
        let listed = output(self.git().args([
            "diff",
            "--name-only",
            "--no-renames",
            "-z",
            "MERGE_HEAD",
            "--",
        ]))?;
        let differing: Vec<_> = records(&listed).map(RepoPath::from).collect();
        Ok(paths.into_iter().filter(|path| differing.contains(path)).collect())
    }

    /// Makes each of `paths` what it is in HEAD, or during a merge in the merged commit, or removes it.
    pub fn discard_changes_to(&self, paths: &[RepoPath]) -> Result<()> {
        let on_paths = |args: &[&str]| {
            let mut git = self.git_that_may_fetch();
            git.args(NO_HOOKS).arg("--literal-pathspecs").args(args);
            git.args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
            output_with_input(&mut git, &bstr::join([0], paths)).map(drop)
        };
        // Git restores only files that it knows. This lists them, and stores no content.
        let present = paths.iter().filter(|path| self.path_of(path).symlink_metadata().is_ok());
        for path in present {
            let mut add = self.git();
            add.args(["--literal-pathspecs", "add", "--intent-to-add", "--force", "--"]);
            run(add.arg(self.path_of(path)))?;
        }
        let source = if self.is_merging() { "--source=MERGE_HEAD" } else { "--source=HEAD" };
        on_paths(&["restore", source, "--staged", "--worktree"])
    }

    /// Stages every change but to `except`. Returns the command that commits them as the user
    /// would, hooks and all, unless there is nothing to commit.
    pub fn stage_all(
        &self,
        message: &str,
        except: &[RepoPath],
        actor: &str,
    ) -> Result<Option<Command>> {
        let excluded = except.iter().map(|path| [b":(exclude,literal)", path.as_bytes()].concat());
        let pathspecs = bstr::join([0], [b".".to_vec()].into_iter().chain(excluded));
        let add = ["add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.git_with_input(&add, &pathspecs)?;
        let is_unchanged = run(self.git().args(["diff", "--cached", "--quiet"]))?.status.success();
        if is_unchanged && !self.is_merging() {
            return Ok(None);
        }
        let mut commit = self.git_as_user(actor);
        commit.env("GIT_BOARD_ACTOR", actor).args([
            "commit",
            "-q",
            "--cleanup=whitespace",
            "-m",
            message,
        ]);
        Ok(Some(commit))
    }

    /// Gives up any merge or rebase, and removes every change and every untracked file that is not ignored.
    pub fn discard_all_changes(&self) -> Result<()> {
        let git = |args: &[&str]| run(self.git_that_may_fetch().args(NO_HOOKS).args(args));
        if self.is_mid_sequence() {
            for command in ["rebase", "am", "cherry-pick"] {
                git(&[command, "--abort"])?;
            }
        }
        output(self.git_that_may_fetch().args(NO_HOOKS).args(["reset", "-q", "--hard"]))?;
        git(&["clean", "-qffd"])?;
        self.reset_submodules()
    }

    /// The change from `base` to `head` as a patch.
    pub fn patch(&self, base: Option<Oid>, head: Oid) -> Result<String> {
        let [base, head] = [base.unwrap_or(self.empty_tree()), head].map(|id| id.to_string());
        self.git_line(&["diff-tree", "-r", "-M", "-p", &base, &head])
    }

    /// Deletes those of `branches` that exist, and that no worktree has checked out.
    pub fn delete_branches(&self, branches: &[String]) {
        for some in branches.chunks(200) {
            let _ = run(self.git().args(["branch", "-qD", "--"]).args(some));
        }
    }
}
