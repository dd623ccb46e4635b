//! Telling the caches in a checkout from its other untracked files.

use crate::error::Result;
use crate::files::{is_folder, remove_all, walk};
use crate::git::Repo;
use crate::model::RepoPath;
use crate::model::checkout::CheckoutPolicy;

/// The file by which a tool marks a folder as a cache that it can make again.
pub const CACHE_TAG: &str = "CACHEDIR.TAG";

/// All that git does not track in a checkout, ignored or not. No path is inside another.
#[derive(Default)]
pub struct Untracked {
    pub caches: Vec<RepoPath>,
    pub others: Vec<RepoPath>,
}

impl Untracked {
    pub fn find(checkout: &Repo, policy: &CheckoutPolicy) -> Result<Self> {
        let mut all = Self::default();
        for path in checkout.untracked_paths()? {
            let found = Self::below(checkout, policy, path.clone());
            // The folder of a package that the tree no longer has goes whole, with its caches.
            let is_remnant = found.caches.first().is_some_and(|cache| *cache != path)
                && !found.caches.iter().any(|cache| policy.keep.matches(cache))
                && !checkout.ignores(&path);
            if is_remnant {
                all.others.push(path);
            } else {
                all.extend(found);
            }
        }
        Ok(all)
    }

    /// Sorts one untracked path. A folder is split only if it has a cache somewhere inside.
    fn below(checkout: &Repo, policy: &CheckoutPolicy, path: RepoPath) -> Self {
        if is_cache(checkout, policy, &path) {
            return Self { caches: vec![path], others: Vec::new() };
        }
        let mut inside = Self::default();
        if is_folder(&checkout.path_of(&path)) {
            for child in checkout.children_of(&path) {
                inside.extend(Self::below(checkout, policy, child));
            }
        }
        if inside.caches.is_empty() {
            inside.others = vec![path];
        }
        inside
    }

    fn extend(&mut self, more: Self) {
        self.caches.extend(more.caches);
        self.others.extend(more.others);
    }

    pub fn all(&self) -> impl Iterator<Item = &RepoPath> {
        self.caches.iter().chain(&self.others)
    }
}

/// Whether an untracked path is a cache.
pub fn is_cache(checkout: &Repo, policy: &CheckoutPolicy, path: &RepoPath) -> bool {
    let on_disk = checkout.path_of(path);
    let is_marked = || path.file_name() == "node_modules" || on_disk.join(CACHE_TAG).is_file();
    policy.keep.matches(path) || is_folder(&on_disk) && is_marked()
}

/// Whether there is a repository or a worktree at or below `path`, bare or not.
pub fn has_repository(checkout: &Repo, path: &RepoPath) -> bool {
    walk(&checkout.path_of(path)).into_iter().flatten().any(|entry| {
        let is_beside = |name| entry.path().with_file_name(name).is_dir();
        let is_bare = entry.file_name() == "HEAD" && is_beside("objects") && is_beside("refs");
        is_bare || entry.file_name() == ".git"
    })
}

pub fn remove<'a>(checkout: &Repo, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<()> {
    paths.into_iter().try_for_each(|path| remove_all(&checkout.path_of(path)))
}
