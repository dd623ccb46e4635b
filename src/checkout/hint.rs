//! Explaining a gate that fails only in the checkouts that we make.

use super::pool;
use super::untracked::CACHE_TAG;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::model::policy::{FILE, Policy};
use crate::model::text::some_of;

/// What editors, agents and interpreters leave in a checkout, by the end of its name.
const LITTER: [&str; 10] = [
    ".DS_Store",
    ".idea",
    ".vscode",
    ".claude",
    "__pycache__",
    ".pyc",
    ".log",
    ".swp",
    ".orig",
    "~",
];

/// The likely cause and the remedy, for a gate that has just failed in a checkout of ours. None
/// unless the policy has no `setup`, and the user's checkout has ignored files that ours lack.
pub fn missing_dependencies(own: &Repo, policy: &Policy) -> Option<String> {
    if policy.checkout.setup.is_some() {
        return None;
    }
    let main = own.main_worktree().and_then(|top| Repo::at(&top).ok());
    let ours = pool::checkouts(own);
    let mut missing = Vec::new();
    for users in [Some(own), main.as_ref()].into_iter().flatten() {
        let mut ignored = users.ignored_paths().unwrap_or_default();
        ignored.retain(|path| may_be_dependency(users, policy, path));
        ignored.retain(|path| !ours.iter().any(|top| path.in_checkout(top).exists()));
        missing.extend(ignored);
    }
    missing.sort();
    missing.dedup();
    (!missing.is_empty()).then(|| {
        format!(
            "the gate ran in a fresh checkout, which lacks these ignored files of yours: {}; \
             if it needs them, commit the command that makes them to {FILE} on the trunk, \
             as `setup` under [checkout]",
            some_of(missing)
        )
    })
}

fn may_be_dependency(checkout: &Repo, policy: &Policy, path: &RepoPath) -> bool {
    let on_disk = checkout.path_of(path);
    // A tool fills its own cache. A Python environment has the tag too, but must be installed.
    let fills_itself = on_disk.join(CACHE_TAG).exists() && !on_disk.join("pyvenv.cfg").exists();
    let is_litter = LITTER.iter().any(|end| path.file_name().ends_with(end));
    !fills_itself && !is_litter && !policy.is_report(path)
}
