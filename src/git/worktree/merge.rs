//! Comparing and merging with no checkout.

use std::fs;
use std::process::Command;

use bstr::ByteSlice;
use tempfile::TempDir;

use super::checkout::NO_HOOKS;
use crate::error::{Code, Context, Error, Result};
use crate::git::command::{output_with_input, run};
use crate::git::{Oid, Repo, Signature, output};
use crate::model::{RepoPath, Time};

/// The first git whose `merge-tree` can take its attributes from a commit.
const GIT_WITH_ATTR_SOURCE: (u32, u32) = (2, 43);

/// Who made some commits, and the trailers of their messages. Both are oldest first.
#[derive(Debug, Default)]
pub struct Credits {
    /// Each commit's author, as `Name <address>`.
    pub authors: Vec<String>,
    pub trailers: Vec<String>,
}

impl Repo {
    /// The credits of the commits that `head` has and `hidden` do not.
    pub fn credits(&self, head: Oid, hidden: &[Oid]) -> Result<Credits> {
        let mut command = self.git();
        command.args(["log", "-z", "--reverse", "--topo-order", "--no-show-signature"]);
        command.args(["--encoding=UTF-8", "--format=%an <%ae>%n%(trailers:only,unfold)"]);
        command.arg(head.to_string()).args(hidden.iter().map(|id| format!("^{id}"))).arg("--");
        let mut credits = Credits::default();
        for commit in output(&mut command)?.to_str_lossy().split_terminator('\0') {
            let mut lines = commit.lines().map(str::to_owned);
            credits.authors.extend(lines.next());
            credits.trailers.extend(lines);
        }
        Ok(credits)
    }

    /// Has a merge go by the `.gitattributes` of `commit`, and not by those of this checkout. An
    /// older git gets them in a folder, which must be kept until it has run.
    fn take_attributes_from(&self, commit: Oid, merge: &mut Command) -> Result<Option<TempDir>> {
        if self.git_version()? >= GIT_WITH_ATTR_SOURCE {
            merge.env("GIT_ATTR_SOURCE", commit.to_string());
            return Ok(None);
        }
        const ACTION: &str = "write the trunk's attributes";
        let folder = self.in_temporary_folder(|parent| TempDir::new_in(parent)).cannot(ACTION)?;
        let in_folder = |command: &mut Command| {
            command.current_dir(&folder).env("GIT_WORK_TREE", folder.path());
            command.env("GIT_INDEX_FILE", folder.path().join(".index"));
        };
        let mut restore = self.git();
        in_folder(restore.args(NO_HOOKS).args(["-c", "core.sparseCheckout=false"]));
        // This fails if the commit has no such file.
        run(restore.args(["restore", &format!("--source={commit}"), ":(glob)**/.gitattributes"]))?;
        in_folder(merge);
        Ok(Some(folder))
    }

    /// Keeps from a merge the attributes and the default driver that only this clone, user or system
    /// has. The folder must be kept until it has run.
    ///
    /// No setting turns off `info/attributes`. Where that exists, git is given another common
    /// directory, which has this one's objects and settings and nothing else.
    fn hide_own_attributes(&self, merge: &mut Command) -> Result<Option<TempDir>> {
        merge.args(["-c", "core.attributesFile=/dev/null", "-c", "merge.default=text"]);
        merge.env("GIT_ATTR_NOSYSTEM", "1");
        let common = self.main_git_dir();
        if !common.join("info/attributes").exists() {
            return Ok(None);
        }
        let settings = common.join("config").to_string_lossy().into_owned();
        let settings = settings.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let config = format!(
            "[core]\nrepositoryFormatVersion = 1\nbare = {}\n[extensions]\nobjectFormat = {}\n\
             [include]\npath = \"{settings}\"\n",
            self.workdir().is_none(),
            self.empty_tree().kind().to_string().to_lowercase().replace('-', ""),
        );
        let make = |parent: &std::path::Path| {
            let folder = TempDir::new_in(parent)?;
            fs::create_dir(folder.path().join("refs"))?;
            fs::write(folder.path().join("config"), &config)?;
            Ok(folder)
        };
        let folder = self.in_temporary_folder(make).cannot("prepare a merge")?;
        merge.env("GIT_COMMON_DIR", folder.path());
        merge.env("GIT_OBJECT_DIRECTORY", common.join("objects"));
        merge.env("GIT_SHALLOW_FILE", common.join("shallow"));
        Ok(Some(folder))
    }

    /// Git's summary of what `head` changes, file by file.
    pub fn diffstat(&self, base: Option<Oid>, head: Oid) -> Result<String> {
        let [base, head] = [base.unwrap_or(self.empty_tree()), head].map(|id| id.to_string());
        self.git_line(&["diff-tree", "-r", "-M", "--stat=80", "--stat-count=40", &base, &head])
    }

    /// Writes a commit that only serves as one side of a merge.
    fn stand_in(&self, tree: Oid, parents: &[Oid]) -> Result<Oid> {
        self.write_commit_of(tree, parents, &Signature::new("git board", "", Time(0)), "")
    }

    /// The tree of `head` with its ancestor `commit` reverted. None if that conflicts.
    pub fn tree_without(&self, head: Oid, commit: Oid) -> Result<Option<Oid>> {
        let before = match self.commit(commit)?.parent() {
            Some(parent) => self.commit(parent)?.tree,
            None => self.empty_tree(),
        };
        let revert = self.stand_in(before, &[commit])?;
        Ok(self.merge_tree(head, revert, None)?.ok())
    }

    /// The tree that merging `head` into `trunk` gives, or the paths that conflict.
    ///
    /// `base` is treated as merged already. Ancestry would not show that if it landed as a squash.
    pub fn merge_tree(
        &self,
        trunk: Oid,
        head: Oid,
        base: Option<Oid>,
    ) -> Result<Result<Oid, Vec<RepoPath>>> {
        let mut ours = trunk;
        if let Some(base) = base {
            // `--merge-base` needs git 2.40. A stand-in for the trunk that descends from the base
            // does the same.
            ours = self.stand_in(self.commit(trunk)?.tree, &[trunk, base])?;
        }
        let mut command = self.git();
        let _attributes = self.take_attributes_from(trunk, &mut command)?;
        let _common_dir = self.hide_own_attributes(&mut command)?;
        command.args(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
        let merged = run(command.arg(ours.to_string()).arg(head.to_string()))?;
        let mut fields = merged.stdout.split_str("\0").filter(|field| !field.is_empty());
        let Some(tree) = fields.next().and_then(|tree| Oid::from_hex(tree).ok()) else {
            let stderr = merged.stderr.to_str_lossy();
            return Err(Error::new(Code::Git, format!("cannot merge: {}", stderr.trim())));
        };
        Ok(if merged.status.success() {
            Ok(tree)
        } else {
            Err(fields.map(RepoPath::from).collect())
        })
    }

    /// Makes a code commit as the user, or as `fallback` where git knows no user. With `author_of`,
    /// the commit has the same author as that one.
    pub fn commit_tree(
        &self,
        tree: Oid,
        parents: &[Oid],
        message: &str,
        author_of: Option<Oid>,
        fallback: &str,
    ) -> Result<Oid> {
        let mut command = self.git_as_user(fallback);
        if let Some(commit) = author_of {
            let commit = commit.to_string();
            let author =
                self.git_line(&["log", "-1", "--no-show-signature", "--format=%an%n%ae", &commit])?;
            command.envs(["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"].into_iter().zip(author.lines()));
        }
        command.args(["commit-tree", &tree.to_string()]);
        if self.git_line(&["config", "--type=bool", "--default=false", "commit.gpgSign"])? == "true"
        {
            command.arg("-S");
        }
        command.args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]));
        let made = output_with_input(&mut command, format!("{message}\n").as_bytes())?;
        Oid::from_hex(made.trim_ascii())
            .map_err(|_| Error::new(Code::Git, "git commit-tree named no commit"))
    }
}
