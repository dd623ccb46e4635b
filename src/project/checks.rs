//! Mistakes in a project's set-up that would otherwise go unnoticed.

use std::collections::BTreeSet;

use super::loaded::Project;
use super::policy_file::PolicyFile;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Oid, Repo};
use crate::model::RepoPath;
use crate::model::policy::FILE;
use crate::model::text::some_of;

/// A test that inherits `GIT_DIR` and runs `git init` makes a checkout bare. Only a checkout has an index.
pub fn bare_flag_flipped(repo: &Repo) -> Option<Error> {
    if repo.config_flag("core.bare") != Some(true) {
        return None;
    }
    let common = repo.main_git_dir();
    let message = "core.bare has flipped to true in a repository that has a work tree, \
        and git will refuse to work there";
    (common.ends_with(".git") && common.join("index").exists()).then(|| {
        Error::new(Code::Git, message).hint(format!(
            "cure it with `git config --file {} core.bare false`; \
             a `git init` that inherited GIT_DIR is the usual cause",
            common.join("config").display()
        ))
    })
}

/// The warning for a policy that the trunk lacks, and this worktree or the main one has.
pub fn misplaced_policy(project: &Project) -> Result<Option<Error>> {
    let (Some(trunk), PolicyFile::Absent) = (project.trunk()?, project.policy_on_trunk()) else {
        return Ok(None);
    };
    let common = project.repo.main_git_dir();
    let main = common.parent().filter(|_| common.ends_with(".git"));
    let holder =
        project.repo.workdir().into_iter().chain(main).find(|top| top.join(FILE).is_file());
    Ok(holder.map(|top| {
        let message =
            format!("{FILE} is not on {}, so it counts only in {}", trunk.name(), top.display());
        Error::new(Code::Policy, message).hint("commit it to the trunk")
    }))
}

/// The warning for the policy files in any subfolder of the trunk or of HEAD. It reads both trees whole.
pub fn nested_policies(project: &Project) -> Result<Option<Error>> {
    let mut found = BTreeSet::new();
    for commit in trunk_and_head(project)? {
        let files = none_if_unknown(project.repo.diff(None, commit))?.unwrap_or_default();
        found.extend(
            files.into_iter().map(|file| file.path).filter(|path| path.file_name() == FILE),
        );
    }
    found.remove(FILE.as_bytes());
    Ok(ignored(found))
}

/// As [`nested_policies`], for only the folders that hold `paths` and the current directory.
pub fn policies_above(project: &Project, paths: &[RepoPath]) -> Result<Option<Error>> {
    let repo = &project.repo;
    let here = repo.path_from_top(FILE.as_ref());
    let folders: BTreeSet<_> = paths.iter().chain(&here).flat_map(RepoPath::folders).collect();
    let commits = trunk_and_head(project)?;
    let mut found = BTreeSet::new();
    for path in folders.iter().map(|folder| folder.join(FILE)) {
        let is_committed =
            commits.iter().any(|&commit| matches!(repo.entry(commit, &path), Ok(Some(_))));
        if is_committed || repo.workdir().is_some_and(|top| path.in_checkout(top).is_file()) {
            found.insert(path);
        }
    }
    Ok(ignored(found))
}

fn trunk_and_head(project: &Project) -> Result<BTreeSet<Oid>> {
    Ok(project.trunk_tip()?.into_iter().chain(project.repo.head()?.commit).collect())
}

fn ignored(mut files: BTreeSet<RepoPath>) -> Option<Error> {
    files.retain(|path| !path.is_below(&["fixtures", "__fixtures__", "testdata"]));
    (!files.is_empty()).then(|| {
        let message = format!(
            "{} is ignored: only the {FILE} at the top of the repository is read",
            some_of(files)
        );
        Error::new(Code::Policy, message)
            .hint("move its gates there, and give each the `paths` that it is for")
    })
}
