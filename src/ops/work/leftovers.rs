//! What an agent has left uncommitted in its worktree.

use std::fs;
use std::path::Path;

use super::forbidden::Forbidden;
use super::log::Log;
use crate::error::{Code, Context, Error, Result};
use crate::evidence::run_unrecorded;
use crate::files::remove_all;
use crate::git::diff::File;
use crate::git::{Oid, Repo, oid, sha};
use crate::model::text::{self, some_of};
use crate::model::{Card, CardId, RepoPath, Seconds};
use crate::ops::gates::status;
use crate::ops::{Board, Notice, note};
use crate::store::local::Unsaved;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub forbidden: &'a Forbidden,
    /// The agent was given conflicts to resolve.
    pub had_conflicts: bool,
    pub hook_limit: Seconds,
}

fn mendable(message: String) -> Error {
    Error::new(Code::Uncommitted, message)
}

/// Commits it, apart from forbidden files, which are taken out of the worktree. If the agent has
/// committed any itself, the card's commits are made again as one, without them.
///
/// It fails with [`Code::Uncommitted`] if the agent can mend what is in the way.
pub fn commit(board: &mut Board, card: &Card, options: Options<'_>, log: &mut Log) -> Result<()> {
    let repo = board.project.repo.clone();
    let tip = board.project.require_target_tip(card.present_target())?;
    if repo.is_mid_sequence() {
        return Err(mendable("a rebase or a cherry-pick has stopped halfway".into()));
    }
    let unresolved = unresolved(&repo, tip, options.had_conflicts)?;
    if !unresolved.is_empty() {
        return Err(mendable(format!("conflicts are left in {}", some_of(unresolved))));
    }
    let submodules = repo.submodules_with_local_work(tip)?;
    if !submodules.is_empty() {
        let names = some_of(submodules);
        return Err(mendable(format!(
            "no other clone could get the changes in the submodule {names}"
        )));
    }
    commit_files(board, card, options, log)?;
    if let Some(head) = repo.head()?.commit
        && !options.forbidden.in_commits(&repo, head, tip)?.is_empty()
        && let Some(fork) = repo.merge_base(head, tip)?
    {
        log.remark(&format!(
            "The commits up to {head} have off-limits files, so they are made again."
        ));
        repo.uncommit_to(fork)?;
        commit_files(board, card, options, log)?;
    }
    Ok(())
}

/// The files whose conflicts with the trunk nobody has resolved, whatever was staged or committed.
pub fn unresolved(repo: &Repo, tip: Oid, had_conflicts: bool) -> Result<Vec<RepoPath>> {
    let Some(head) = repo.head()?.commit else { return Ok(Vec::new()) };
    let is_merging = repo.is_merging();
    // The runner names the trunk by its commit's id. Any other marker may be a test's data.
    let is_marker = |line: &&str| match line.strip_prefix(">>>>>>> ") {
        Some(label) => label.parse::<Oid>().is_ok(),
        None => (had_conflicts || is_merging) && line.starts_with("<<<<<<< "),
    };
    let markers = |text: &str| text.lines().filter(is_marker).count();
    let has_new_markers = |file: &File| markers(file.after.text()) > markers(file.before.text());
    // During a merge, the files are compared with the trunk's.
    let base = if is_merging { Some(tip) } else { repo.merge_base(head, tip)? };
    let edits = if is_merging { Vec::new() } else { repo.diff(base, head)? };
    let status = if is_merging || had_conflicts { repo.status()? } else { Default::default() };
    let files = repo.changed_files(base, &edits, &status, |_| true)?;
    let mut paths: Vec<_> = files.into_iter().filter(has_new_markers).map(|it| it.path).collect();
    if is_merging {
        paths.extend(repo.untouched_conflicts_without_markers(head, tip)?);
    }
    Ok(paths)
}

fn commit_files(board: &mut Board, card: &Card, options: Options<'_>, log: &mut Log) -> Result<()> {
    let repo = board.project.repo.clone();
    let policy = board.project.policy()?;
    let status = status(&policy, &repo)?;
    if status.is_clean() && !repo.is_merging() {
        return Ok(());
    }
    let (repositories, untracked): (Vec<_>, Vec<_>) =
        status.untracked().into_iter().partition(|path| path.as_bytes().ends_with(b"/"));
    if !repositories.is_empty() {
        return Err(mendable(format!("there is a repository in {}", some_of(repositories))));
    }
    let mut forbidden = status.changed();
    forbidden.retain(|path| options.forbidden.has(path));
    if repo.is_merging() && !forbidden.is_empty() {
        // The trunk's own changes to them are part of the merge.
        forbidden = repo.differing_from_merge_head(forbidden)?;
    }
    forbidden.extend(untracked.into_iter().filter(|path| options.forbidden.has(path)));
    if !forbidden.is_empty() {
        keep_copies(&repo, &forbidden, log)?;
        repo.discard_changes_to(&forbidden)?;
        let names = some_of(&forbidden);
        let folder = log.files_dir();
        let message =
            format!("{}: off limits, and so moved to {}: {names}", card.id, folder.display());
        board.notify(Notice::Info(message));
        let text = format!("The agent's changes to {names} are off limits, and were left out.");
        note::note(board, Some(card.id.as_str()), &text)?;
    }
    let mut reports = Vec::new();
    if policy.gates().any(|(_, gate)| gate.reports().is_some()) {
        reports = repo.status()?.untracked();
        reports.retain(|path| policy.is_report(path));
    }
    let message = crate::env::masker().mask_str(&text::inert(&card.title));
    let staged = repo.stage_all(&message, &reports, &board.project.actor());
    let Some(commit) =
        staged.map_err(|error| mendable(format!("git would not add it: {error}")))?
    else {
        return Ok(());
    };
    let (ending, printed) = run_unrecorded(commit, options.hook_limit)?;
    if ending.is_success() {
        return Ok(());
    }
    repo.remove_own_locks();
    // A hook may print on either stream.
    Err(mendable(format!("git would not commit it ({ending}): {}", printed.concat().trim())))
}

/// Readies the worktree for another card. What is uncommitted is kept beside the log, for [`put_back`].
pub fn clear(board: &Board, card: &CardId, log: &mut Log) -> Result<()> {
    let repo = &board.project.repo;
    let status = status(&*board.project.policy()?, repo)?;
    if !status.is_clean() || repo.is_merging() || repo.is_mid_sequence() {
        let paths = [status.changed(), status.untracked()].concat();
        keep_copies(repo, &paths, log)?;
        if let Some(head) = repo.head()?.commit {
            let (deleted, changed) =
                paths.into_iter().partition(|path| repo.path_of(path).symlink_metadata().is_err());
            let unsaved = Unsaved { folder: log.files_dir(), head: sha(head), changed, deleted };
            board.project.local.unsaved(card).save(&unsaved)?;
        }
        repo.discard_all_changes()?;
    }
    repo.detach()
}

/// Brings back what [`clear`] took away from the card's last try in this clone, except in files
/// that have changed since. Returns what the agent should be told.
pub fn put_back(board: &Board, card: &CardId) -> Result<Option<String>> {
    let repo = &board.project.repo;
    let file = board.project.local.unsaved(card);
    let (Some(unsaved), Some(head)) = (file.load(), repo.head()?.commit) else { return Ok(None) };
    let merged = repo.status()?.changed();
    let is_as_it_was = |path: &&RepoPath| {
        let then = repo.entry(oid(&unsaved.head), path);
        !merged.contains(path)
            && then.is_ok_and(|then| repo.entry(head, path).is_ok_and(|now| now == then))
    };
    for path in unsaved.deleted.iter().filter(is_as_it_was) {
        remove_all(&repo.path_of(path))?;
    }
    for path in unsaved.changed.iter().filter(is_as_it_was) {
        copy_file(&path.in_checkout(&unsaved.folder), &repo.path_of(path))
            .cannot(format_args!("put back {path}"))?;
    }
    file.remove();
    Ok(Some(format!(
        "The last try's changes could not be committed. They are back in the worktree, except in files \
         that the trunk has changed. {} has copies of all.",
        unsaved.folder.display()
    )))
}

/// Copies `from` if it is a plain file.
fn copy_file(from: &Path, to: &Path) -> std::io::Result<()> {
    if from.symlink_metadata().is_ok_and(|file| file.is_file()) {
        to.parent().map(fs::create_dir_all).transpose()?;
        fs::copy(from, to)?;
    }
    Ok(())
}

fn keep_copies(repo: &Repo, paths: &[RepoPath], log: &mut Log) -> Result<()> {
    let folder = log.files_dir();
    for path in paths {
        let from = repo.path_of(path);
        let to = path.in_checkout(&folder);
        let keep = || {
            if !crate::files::is_folder(&from) {
                return copy_file(&from, &to);
            }
            fs::create_dir_all(to.parent().unwrap_or(&folder))?;
            // An untracked folder is listed only if it is a repository. A tracked one is a submodule.
            if path.as_bytes().ends_with(b"/") {
                return fs::rename(&from, &to);
            }
            fs::write(
                to.with_added_extension("patch"),
                repo.submodule_patch(path).unwrap_or_default(),
            )
        };
        keep().cannot(format_args!("keep {path} in {}", folder.display()))?;
    }
    log.remark(&format!("Not committed, and kept in {}: {}", folder.display(), some_of(paths)));
    Ok(())
}
