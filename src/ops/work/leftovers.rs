//! What an agent has left uncommitted in its worktree.

use std::fs;

use super::log::Log;
use crate::error::{Code, Context, Error, Result};
use crate::git::Repo;
use crate::guard::is_off_limits;
use crate::model::text::{self, some_of};
use crate::model::{Card, RepoPath};
use crate::ops::gates::status;
use crate::ops::{Board, Notice};

/// Commits it, apart from off-limits files, which are taken out of the worktree. It fails with
/// [`Code::Uncommitted`] if the agent can mend what is in the way.
pub fn commit(board: &Board, card: &Card, log: &mut Log) -> Result<()> {
    let repo = &board.project.repo;
    let policy = board.project.policy()?;
    let mendable = |message: String| Error::new(Code::Uncommitted, message);
    if repo.is_mid_sequence() {
        return Err(mendable("a rebase or a cherry-pick has stopped halfway".into()));
    }
    let status = status(&policy, repo)?;
    if status.is_clean() && !repo.is_merging() {
        return Ok(());
    }
    let unresolved = repo.unresolved()?;
    if !unresolved.is_empty() {
        return Err(mendable(format!("conflict markers are left in {}", some_of(unresolved))));
    }

    let is_forbidden = |path: &RepoPath| is_off_limits(&policy.checks.off_limits, path);
    let mut forbidden: Vec<_> = status.changed().into_iter().filter(is_forbidden).collect();
    if repo.is_merging() && !forbidden.is_empty() {
        // The trunk's own changes to them are part of the merge.
        forbidden = repo.differing_from_merge_head(forbidden)?;
    }
    let (repositories, untracked): (Vec<_>, Vec<_>) =
        status.untracked().into_iter().partition(|path| path.as_bytes().ends_with(b"/"));
    if !repositories.is_empty() {
        return Err(mendable(format!("there is a repository in {}", some_of(repositories))));
    }
    forbidden.extend(untracked.into_iter().filter(is_forbidden));
    if !forbidden.is_empty() {
        keep_copies(repo, &forbidden, log)?;
        repo.discard_changes_to(&forbidden)?;
        board.notify(Notice::Info(format!(
            "{}: off limits, and so moved to {}: {}",
            card.id,
            log.files_dir().display(),
            some_of(&forbidden)
        )));
    }
    let mut reports = repo.status()?.untracked();
    reports.retain(|path| policy.is_report(path));
    let message = crate::env::masker().mask_str(&text::inert(&card.title));
    repo.commit_all(&message, &reports, &board.project.actor())
        .map_err(|error| mendable(format!("git would not commit it: {error}")))
}

/// Readies the worktree for another card. What is uncommitted is kept beside the log.
pub fn clear(repo: &Repo, log: &mut Log) -> Result<()> {
    let status = repo.status()?;
    if !status.is_clean() || repo.is_merging() || repo.is_mid_sequence() {
        keep_copies(repo, &[status.changed(), status.untracked()].concat(), log)?;
        repo.discard_all_changes()?;
    }
    repo.detach()
}

fn keep_copies(repo: &Repo, paths: &[RepoPath], log: &mut Log) -> Result<()> {
    let folder = log.files_dir();
    for path in paths {
        let from = repo.path_of(path);
        let to = path.in_checkout(&folder);
        let keep = || {
            fs::create_dir_all(to.parent().unwrap_or(&folder))?;
            match from.symlink_metadata() {
                Ok(file) if file.is_file() => fs::copy(&from, &to).map(drop),
                // An untracked folder is listed only if it is a repository.
                Ok(_) if path.as_bytes().ends_with(b"/") => fs::rename(&from, &to),
                _ => Ok(()),
            }
        };
        keep().cannot(format_args!("keep {path} in {}", folder.display()))?;
    }
    log.remark(&format!("Not committed, and kept in {}: {}", folder.display(), some_of(paths)));
    Ok(())
}
