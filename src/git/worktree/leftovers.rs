//! Committing or clearing what an agent has left in a worktree.

use bstr::ByteSlice;

use super::checkout::NO_HOOKS;
use super::status::records;
use crate::error::{Code, Error, Result};
use crate::git::command::{output_with_input, run};
use crate::git::{Oid, Repo, output};
use crate::model::RepoPath;

impl Repo {
    /// Merges `commit` into HEAD. Returns the files that conflict, which keep their markers.
    pub fn merge_leaving_conflicts(&self, commit: Oid, actor: &str) -> Result<Vec<RepoPath>> {
        let mut merge = self.git_as_user(actor);
        merge.args(NO_HOOKS).args(["merge", "-q", "--no-edit", "--ff", "-m", "Merge the trunk"]);
        let merged = output(merge.arg(commit.to_string()));
        let conflicts = if merged.is_ok() { Vec::new() } else { self.unmerged()? };
        if conflicts.is_empty() { merged.map(|_| conflicts) } else { Ok(conflicts) }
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

    /// The unmerged files that still have a conflict's markers.
    pub fn unresolved(&self) -> Result<Vec<RepoPath>> {
        let mut paths = self.unmerged()?;
        paths.retain(|path| {
            let text = std::fs::read(self.path_of(path)).unwrap_or_default();
            text.lines().any(|line| line.starts_with(b"<<<<<<< "))
        });
        Ok(paths)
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

    /// Makes each of `paths` what it is in HEAD, or removes it.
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
        on_paths(&["restore", "--source=HEAD", "--staged", "--worktree"])
    }

    /// Commits every change but to `except`, as the user would, hooks and all.
    pub fn commit_all(&self, message: &str, except: &[RepoPath], actor: &str) -> Result<()> {
        let excluded = except.iter().map(|path| [b":(exclude,literal)", path.as_bytes()].concat());
        let pathspecs = bstr::join([0], [b".".to_vec()].into_iter().chain(excluded));
        let add = ["add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.git_with_input(&add, &pathspecs)?;
        let is_unchanged = run(self.git().args(["diff", "--cached", "--quiet"]))?.status.success();
        if is_unchanged && !self.is_merging() {
            return Ok(());
        }
        let mut commit = self.git_as_user(actor);
        commit.env("GIT_BOARD_ACTOR", actor).args([
            "commit",
            "-q",
            "--cleanup=whitespace",
            "-m",
            message,
        ]);
        let reply = run(&mut commit)?;
        if reply.status.success() {
            return Ok(());
        }
        // A hook may print on either stream.
        let said = [reply.stdout, reply.stderr].concat();
        Err(Error::new(Code::Git, said.trim().to_str_lossy()))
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
        git(&["clean", "-qffd"]).map(drop)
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
