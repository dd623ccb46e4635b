//! Handing the caches of a finished card's worktree to a new one.
//!
//! They are moved, by way of a *spare*: a folder beside the worktrees. Every file of the new
//! worktree is newer than what they hold, so a tool such as Cargo builds the project's own code
//! again, with its new path, and reuses only the dependencies.

use std::fs;
use std::path::{Path, PathBuf};

use super::included::has_room_for;
use super::setup;
use super::untracked::{CACHE_TAG, Untracked, has_repository};
use crate::error::{Context, Result};
use crate::files::{children, has_any_changed, remove_all, walk};
use crate::git::Repo;
use crate::model::RepoPath;
use crate::model::checkout::CheckoutPolicy;
use crate::store::local::checkouts::{Spare, spare, worktree_state};

/// How many spares are kept.
const MOST: usize = 4;

/// The spares for the worktrees in one folder.
pub struct Spares {
    folder: PathBuf,
}

impl Spares {
    pub fn beside_worktrees_in(worktrees: &Path) -> Self {
        Self { folder: worktrees.join(".git-board-caches") }
    }

    /// Newest first.
    fn all(&self) -> Vec<PathBuf> {
        let mut all = children(&self.folder);
        all.sort_by_cached_key(|spare| spare.metadata().and_then(|it| it.modified()).ok());
        all.reverse();
        all
    }

    pub fn has_any(&self, repo: &Repo) -> bool {
        self.all().iter().any(|folder| spare(repo, folder).exists())
    }

    /// Whether [`Self::collect`] has yet to look at the worktree.
    pub fn is_uncollected(worktree: &Repo) -> bool {
        !worktree_state(worktree).load().is_some_and(|state| state.is_collected)
    }

    /// Moves the caches out of a worktree that is no longer worked in.
    pub fn collect(&self, worktree: &Repo, policy: &CheckoutPolicy) -> Result<()> {
        let mut state = worktree_state(worktree).load().unwrap_or_default();
        let mut caches = Untracked::find(worktree, policy)?.caches;
        caches.retain(|cache| {
            let on_disk = worktree.path_of(cache);
            // The worker may have installed or patched a dependency by hand.
            let is_altered = state.setup.as_ref().is_some_and(|run| {
                run.made.contains(cache) && has_any_changed(&on_disk, run.finished)
            });
            !is_altered && can_move(&on_disk) && !has_repository(worktree, cache)
        });
        state.is_collected = true;
        worktree_state(worktree).save(&state)?;
        if caches.is_empty() {
            return Ok(());
        }

        let new =
            fs::create_dir_all(&self.folder).and_then(|()| tempfile::tempdir_in(&self.folder));
        let new = new.cannot(format_args!("write to {}", self.folder.display()))?;
        // A cache on another file system stays where it is.
        caches.retain(|cache| move_to(&worktree.path_of(cache), &stored(new.path(), cache)));
        let inputs = setup::inputs_at_head(worktree, policy)?;
        spare(worktree, new.path()).save(&Spare { caches, inputs })?;
        let _ = new.keep();
        self.all().iter().skip(MOST).try_for_each(|old| remove_all(old))
    }

    /// Moves the newest spare's caches into a new worktree.
    pub(super) fn hand_to(&self, worktree: &Repo, policy: &CheckoutPolicy) -> Result<()> {
        for folder in self.all() {
            let Some(Spare { caches, inputs }) = spare(worktree, &folder).take() else { continue };
            let has_same_dependencies = inputs == setup::inputs_at_head(worktree, policy)?;
            for cache in caches.iter().filter(|cache| has_room_for(worktree, cache)) {
                let from = stored(&folder, cache);
                // A tool checks its own cache. Nothing checks installed dependencies.
                let is_valid = has_same_dependencies || from.join(CACHE_TAG).exists();
                let is_wanted = is_valid && is_ignored_folder(worktree, cache)?;
                if is_wanted {
                    move_to(&from, &worktree.path_of(cache));
                }
            }
            remove_all(&folder)?;
            // This fails if other spares are left.
            let _ = fs::remove_dir(&self.folder);
            break;
        }
        Ok(())
    }

    pub fn remove_all(&self, repo: &Repo) -> Result<()> {
        let mut ours = self.all();
        ours.retain(|folder| spare(repo, folder).exists());
        ours.iter().try_for_each(|folder| remove_all(folder))?;
        let _ = fs::remove_dir(&self.folder);
        Ok(())
    }
}

fn stored(spare: &Path, cache: &RepoPath) -> PathBuf {
    cache.in_checkout(&spare.join("files"))
}

/// A Python environment and a CMake build have their own absolute path written into them.
fn can_move(cache: &Path) -> bool {
    let mut near_top = walk(cache).max_depth(2).into_iter().flatten();
    !near_top.any(|it| it.file_name() == "pyvenv.cfg" || it.file_name() == "CMakeCache.txt")
}

/// Whether the worktree has a place for a cache at `path` in which it would not be committed.
fn is_ignored_folder(worktree: &Repo, path: &RepoPath) -> Result<bool> {
    let is_ignored = |path: &RepoPath| {
        worktree.ignored_among(&[path.join(CACHE_TAG)]).map(|ignored| !ignored.is_empty())
    };
    match path.folders().last() {
        // The tree no longer has the package that the cache was in.
        Some(parent) if !worktree.path_of(&parent).exists() => is_ignored(&parent),
        _ => is_ignored(path),
    }
}

fn move_to(from: &Path, to: &Path) -> bool {
    fs::create_dir_all(to.with_file_name("")).and_then(|()| fs::rename(from, to)).is_ok()
}
