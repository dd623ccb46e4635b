//! A bare repository on the forge, and what the forge does to it with git.

use std::collections::BTreeMap;

use crate::support::Repo;

/// Only the forge moves the trunk or writes a pull request's ref, and it does so without a push.
const PROTECTION: &str = r#"#!/bin/sh
while read -r _ _ ref; do
    case $ref in refs/heads/main | refs/pull/* | refs/merge-requests/*)
        echo "$ref" >>refused
        echo "error: $ref is protected. Changes must be made through a pull request." >&2
        exit 1 ;;
    esac
done
"#;

#[derive(Clone)]
pub struct Repository {
    /// `OWNER/NAME`
    pub path: String,
    pub bare: Repo,
}

impl Repository {
    pub fn owner(&self) -> &str {
        self.path.split_once('/').unwrap().0
    }

    pub fn protect(&self) {
        crate::proof::steps::script(&self.bare, "hooks/pre-receive", PROTECTION);
    }

    /// The protected refs to which somebody tried to push.
    pub fn refused_pushes(&self) -> String {
        std::fs::read_to_string(self.bare.path.join("refused")).unwrap_or_default()
    }

    /// Each branch and its tip.
    pub fn branches(&self) -> BTreeMap<String, String> {
        let list =
            self.bare.git("for-each-ref '--format=%(refname:strip=2) %(objectname)' refs/heads");
        let pairs = list.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(name, tip)| (name.to_owned(), tip.to_owned())).collect()
    }

    /// The commits that `head` has and the branch `base` lacks, oldest first.
    pub fn commits(&self, base: &str, head: &str) -> Vec<String> {
        let list = self.bare.git(&format!("rev-list --reverse --topo-order {head} ^{base}"));
        list.lines().map(str::to_owned).collect()
    }

    /// The lines of a commit's files that have `word`.
    pub fn grep(&self, commit: &str, word: &str) -> String {
        self.bare
            .run(&format!("git grep -wn {word} {commit}"))
            .stdout
            .replace(&format!("{commit}:"), "")
    }

    /// The tree of a merge, unless it conflicts.
    pub fn merged_tree(&self, base: &str, head: &str) -> Option<String> {
        let merge = self.bare.run(&format!("git merge-tree --write-tree {base} {head}"));
        (merge.code == Some(0)).then(|| merge.stdout.trim().to_owned())
    }

    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> String {
        let parents: String = parents.iter().map(|parent| format!(" -p {parent}")).collect();
        let forge = self.bare.with_env("GIT_COMMITTER_NAME", "The forge");
        let commit = forge.feed(&format!("git commit-tree {tree}{parents}"), message.as_bytes());
        commit.ok().stdout.trim().to_owned()
    }

    /// Commits a new `content` of the file at `path` to a branch, as an edit in the browser does.
    pub fn edit(&self, branch: &str, path: &str, content: &str, message: &str) -> String {
        let git = self.bare.with_env("GIT_INDEX_FILE", self.bare.path.join("edit-index"));
        let blob = git.feed("git hash-object -w --stdin", content.as_bytes()).ok().stdout;
        let parent = git.git(&format!("rev-parse refs/heads/{branch}"));
        git.git(&format!("read-tree {parent}"));
        git.git(&format!("update-index --add --cacheinfo 100644,{},{path}", blob.trim()));
        let commit = self.commit_tree(&git.git("write-tree"), &[&parent], message);
        git.git(&format!("update-ref refs/heads/{branch} {commit} {parent}"));
        commit
    }
}
