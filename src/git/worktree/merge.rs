//! Comparing and merging with no checkout.

use bstr::ByteSlice;

use crate::error::{Code, Error, Result};
use crate::git::command::run;
use crate::git::{Oid, Repo, Signature, output};
use crate::model::{RepoPath, Time};

impl Repo {
    /// Git's summary of what `head` changes, file by file.
    pub fn diffstat(&self, base: Option<Oid>, head: Oid) -> Result<String> {
        let [base, head] = [base.unwrap_or(self.empty_tree()), head].map(|id| id.to_string());
        self.git_line(&["diff-tree", "-r", "-M", "--stat=80", "--stat-count=40", &base, &head])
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
            let by = Signature::new("git board", "", Time(0));
            ours = self.write_commit_of(self.commit(trunk)?.tree, &[trunk, base], &by, "")?;
        }
        let mut command = self.git();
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
        command.args(["commit-tree", &tree.to_string(), "-m", message]);
        if self.git_line(&["config", "--type=bool", "--default=false", "commit.gpgSign"])? == "true"
        {
            command.arg("-S");
        }
        command.args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]));
        Oid::from_hex(output(&mut command)?.trim_ascii())
            .map_err(|_| Error::new(Code::Git, "git commit-tree named no commit"))
    }
}
