//! Comparing and merging with no checkout.

use crate::error::{Code, Error, Result};
use crate::git::{Oid, Repo, Signature, capture_output, output};
use crate::model::Time;

impl Repo {
    /// Git's summary of what `head` changes, file by file.
    pub fn diffstat(&self, base: Option<Oid>, head: Oid) -> Result<String> {
        let [base, head] = [base.unwrap_or(self.empty_tree()), head].map(|id| id.to_string());
        self.git_line(&["diff-tree", "-r", "-M", "--stat=80", "--stat-count=40", &base, &head])
    }

    /// The tree that merging `head` into `trunk` gives, or the paths that conflict.
    ///
    /// `base` counts as merged already, which it is not by ancestry if it landed as a squash.
    pub fn merge_tree(
        &self,
        trunk: Oid,
        head: Oid,
        base: Option<Oid>,
    ) -> Result<Result<Oid, Vec<String>>> {
        let mut ours = trunk;
        if let Some(base) = base {
            // `--merge-base` needs git 2.40. A stand-in for the trunk that descends from the base does the same.
            let by = Signature::new("git board", "", Time(0));
            ours = self.write_commit_of(self.commit(trunk)?.tree, &[trunk, base], &by, "")?;
        }
        let args = [
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            &ours.to_string(),
            &head.to_string(),
        ];
        let reply = capture_output(self.git().args(args), None)?;
        let (stdout, stderr, is_clean) =
            reply.map(|reply| (reply.stdout, reply.stderr, reply.success)).unwrap_or_default();
        let mut fields = stdout.split_terminator('\0');
        let tree = fields.next().and_then(|tree| tree.parse().ok());
        let tree =
            tree.ok_or_else(|| Error::new(Code::Git, format!("cannot merge: {}", stderr.trim())))?;
        Ok(if is_clean { Ok(tree) } else { Err(fields.map(str::to_owned).collect()) })
    }

    /// Makes a code commit as the user, or as `fallback` where git knows no user. The author of `like`, if given, is its author.
    pub fn commit_tree(
        &self,
        tree: Oid,
        parents: &[Oid],
        message: &str,
        like: Option<Oid>,
        fallback: &str,
    ) -> Result<Oid> {
        let mut command = self.git();
        for (key, value) in [("user.name", fallback), ("user.email", "git-board@invalid")] {
            command.args(
                self.config(key)
                    .is_none()
                    .then(|| ["-c".to_owned(), format!("{key}={value}")])
                    .into_iter()
                    .flatten(),
            );
        }
        if let Some(like) = like {
            let author = self.git_line(&[
                "log",
                "-1",
                "--no-show-signature",
                "--format=%an%n%ae",
                &like.to_string(),
            ])?;
            command.envs(["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"].into_iter().zip(author.lines()));
        }
        command.args(["commit-tree", &tree.to_string(), "-m", message]);
        command.args((self.config_flag("commit.gpgSign") == Some(true)).then_some("-S"));
        command.args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]));
        Oid::from_hex(output(&mut command)?.trim_ascii())
            .map_err(|_| Error::new(Code::Git, "git commit-tree named no commit"))
    }
}
