//! Where the worktrees of cards go.

use std::path::{Path, PathBuf};

use crate::checkout::Spares;
use crate::git::Repo;
use crate::ops::lookup::BRANCH_PREFIX;

/// `board.worktrees`, or else a folder beside the repository. For a submodule, that is beside the
/// outermost repository, so that no project gains untracked files.
pub fn folder(repo: &Repo) -> PathBuf {
    let common = repo.main_git_dir();
    let is_hidden = |folder: &&Path| folder.ends_with(".git") || folder.ends_with(".bare");
    let outermost = common.ancestors().find(is_hidden).and_then(Path::parent);
    match repo.config("board.worktrees") {
        Some(folder) => {
            repo.main_worktree().as_deref().or(outermost).unwrap_or(&common).join(folder)
        }
        None => outermost.unwrap_or(&common).with_added_extension("worktrees"),
    }
}

pub(in crate::ops) fn path_for(repo: &Repo, branch: &str) -> PathBuf {
    folder(repo).join(branch.trim_start_matches(BRANCH_PREFIX))
}

/// A place below the current folder, in a folder that is made here and that git ignores.
///
/// There is none if the user has chosen a place. Nor is there one in a linked worktree, whose
/// removal would take the nested ones with it.
pub(super) fn nested_path_for(repo: &Repo, branch: &str) -> Option<PathBuf> {
    let is_in_main = Repo::discover().is_ok_and(|here| here.git_dir() == here.common_dir());
    if repo.config("board.worktrees").is_some() || !is_in_main || repo.main_worktree().is_none() {
        return None;
    }
    let folder = std::env::current_dir().ok()?.join(".board-worktrees");
    let path = folder.join(branch.trim_start_matches(BRANCH_PREFIX));
    if folder.is_symlink() {
        return None;
    }
    repo.create_dir(&folder).ok()?;
    crate::output::replace_file(&folder.join(".gitignore"), "/*\n").ok()?;
    Some(path)
}

pub(in crate::ops) fn spares(repo: &Repo) -> Spares {
    Spares::beside_worktrees_in(&folder(repo))
}
