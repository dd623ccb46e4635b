//! Copying into a card's worktree the ignored files that `.worktreeinclude` lists, such as `.env`.

use std::fs;
use std::path::Path;

use super::untracked::is_cache;
use crate::disk;
use crate::error::{Context, Result};
use crate::files::is_folder;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::model::checkout::CheckoutPolicy;

/// Patterns as in `.gitignore`.
const LIST: &str = ".worktreeinclude";

/// Copies the listed files from the user's checkout, and returns them. It copies only those that
/// `worktree` ignores, so none is committed by mistake, and it overwrites nothing.
pub fn copy(users: &Repo, worktree: &Repo, policy: &CheckoutPolicy) -> Result<Vec<RepoPath>> {
    let lists = [users, worktree].map(|checkout| checkout.path_of(&LIST.into()));
    let Some(list) = lists.iter().find(|list| list.is_file()) else { return Ok(Vec::new()) };
    let (mut files, whole_folders) = users.untracked_matching(list)?;
    files.retain(|path| {
        // `.env` does not mean the one that a package in `node_modules` has.
        let is_cached = path.folders().any(|folder| is_cache(users, policy, &folder));
        let is_meant = !is_cached || path.folders().any(|it| whole_folders.contains(&it));
        is_meant && !is_folder(&users.path_of(path)) && has_room_for(worktree, path)
    });
    let files = worktree.ignored_among(&files)?;
    for path in &files {
        copy_file(users, path, &worktree.path_of(path))
            .cannot(format_args!("copy {path}, which {LIST} lists"))?;
    }
    Ok(files)
}

/// Whether nothing is at `path`, and no file or link is where one of its folders must be.
pub fn has_room_for(checkout: &Repo, path: &RepoPath) -> bool {
    let is_missing = |path: &RepoPath| checkout.path_of(path).symlink_metadata().is_err();
    let can_hold_it =
        |folder: RepoPath| is_missing(&folder) || is_folder(&checkout.path_of(&folder));
    is_missing(path) && path.folders().all(can_hold_it)
}

fn copy_file(users: &Repo, path: &RepoPath, to: &Path) -> std::io::Result<()> {
    let from = users.path_of(path);
    fs::create_dir_all(to.with_file_name(""))?;
    #[cfg(unix)]
    if let Ok(target) = from.read_link() {
        use crate::git::real_path;
        // A link that leads out of the checkout must lead to the same place from the worktree.
        let top = users.workdir().and_then(real_path).unwrap_or_default();
        let outside = real_path(&from).filter(|real| !real.starts_with(top));
        return std::os::unix::fs::symlink(outside.unwrap_or(target), to);
    }
    fs::copy(&from, to)?;
    // A build's output must not seem newer than the worktree's sources.
    disk::set_modified(to, from.metadata()?.modified()?)
}
