//! Setting a repository up for the board, and taking everything but the board out again.

use serde::Serialize;

use super::trunk_choice::Choice;
use super::worktree::spares;
use super::{Board, Notice, WarnOnError, sync};
use crate::checkout;
use crate::error::{Context, Result};
use crate::git::Network;
use crate::hooks::{Hooks, Installation};
use crate::model::{Action, policy};
use crate::project::{FETCHED, TRACKING, policies_above};
use crate::store::local::{Local, checkouts, idle, worktree};
use crate::store::{KEPT, Record};
use crate::sync::consent::{self, Consent};
use crate::sync::{Link, destinations, unpublished};

#[derive(Debug, Serialize)]
pub struct Initialised {
    pub board: String,
    pub trunk: Option<String>,
    pub remote: Option<String>,
    pub shared: bool,
    pub cards: usize,
    pub hooks: Installation,
    /// A command to make a gate of, in a project that has no policy.
    pub suggested_gate: Option<&'static str>,
    /// The command that readies a checkout for that gate.
    pub suggested_setup: Option<&'static str>,
}

pub fn init(board: &mut Board, trunk: Option<&str>) -> Result<Initialised> {
    let repo = &board.project.repo.clone();
    let link = board.link()?.map(|_| board.require_link()).transpose()?;
    let chosen = trunk.map(|name| Choice::parse(repo, name)).transpose()?;
    let mut trunk_error = None;
    if let Some(link) = &link
        && let Some(pulled) = sync::pull(board, link, Network::Attended).warn_on_error(board)
    {
        board.report_changes(&pulled.joined);
        trunk_error = pulled.trunk_error;
    }
    match &chosen {
        Some(chosen) => chosen.fetch_and_check(board)?,
        None => trunk_error.into_iter().for_each(|error| board.notify(Notice::Warning(error))),
    }
    let shared = match &link {
        Some(link) => follow_remote_board(board, link)?,
        None => false,
    };
    board.write(|project, transaction| {
        let settings = transaction.view()?.settings()?;
        let record = match &chosen {
            Some(chosen) => chosen.record(project, &settings)?,
            None => project.trunk_record(&settings)?,
        };
        record.map(|record| transaction.push_setting(record)).transpose().map(drop)
    })?;
    let hooks = install_hooks(board)?;
    board.reload()?;
    board.catch_up();
    if let Some(ignored) = policies_above(&board.project, &[])? {
        board.notify(Notice::Warning(ignored));
    }
    let counts = board.store.read(|view| view.counts(board.project.now))?;
    let without_policy = repo.workdir().filter(|top| !top.join(policy::FILE).exists());
    let suggested_gate = without_policy.and_then(checkout::suggested_gate);
    Ok(Initialised {
        board: board.store.ref_name().to_owned(),
        trunk: board.project.trunk()?.map(|trunk| trunk.name()),
        remote: link.map(|link| link.remote),
        shared,
        cards: counts.iter().map(|(_, cards)| cards).sum(),
        hooks,
        suggested_gate,
        suggested_setup: suggested_gate.and(without_policy).and_then(checkout::suggested_setup),
    })
}

/// Makes `git fetch` bring the remote's board. Returns whether this clone now shares its own.
fn follow_remote_board(board: &Board, link: &Link) -> Result<bool> {
    let repo = &board.project.repo;
    link.follow(repo)?;
    if repo.read_ref(&link.tracking)?.is_none() {
        return Ok(false);
    }
    match (repo.config_flag(&link.shared_key()), link.consent(repo)) {
        (Some(false), _) | (_, Consent::ForOthers) => Ok(false),
        (Some(true), _) => {
            let found = destinations::find(repo, &board.store, link, Network::Attended);
            Ok(found.warn_on_error(board).flatten().is_some())
        }
        (None, _) if has_own_words(board, link)? => Ok(false),
        (None, _) => {
            sync::record_consent(board, link, &consent::lacking(repo, &link.board, &link.remote)?)?;
            link.share(repo).map(|()| true)
        }
    }
}

/// Whether this clone has written anything for the board but what it observed of the trunk.
fn has_own_words(board: &Board, link: &Link) -> Result<bool> {
    /// With more events than this, they are not looked at.
    const FEW: usize = 1000;
    let count = unpublished(&board.project.repo, &board.store, link)?;
    let (own, _) = board.store.read(|view| view.history(None, Some(count.min(FEW))))?;
    let is_observed =
        |record: &Record| matches!(record.event.action, Action::Trunk { .. } | Action::Observe(_));
    Ok(count > FEW || !own.iter().all(is_observed))
}

pub fn hook_status(board: &Board) -> Result<Installation> {
    Hooks::find(&board.project.repo)?.status()
}

pub fn install_hooks(board: &Board) -> Result<Installation> {
    board.project.local.hooks_settled().save(&true)?;
    Hooks::find(&board.project.repo)?.install()
}

pub fn uninstall_hooks(board: &Board) -> Result<Installation> {
    board.project.local.hooks_settled().save(&true)?;
    let (status, lfs_failure) = Hooks::find(&board.project.repo)?.uninstall()?;
    if let Some(failure) = lfs_failure {
        board.notify(Notice::Warning(failure));
    }
    Ok(status)
}

/// Installs the hooks if that changes nobody's files. It tries only once in each clone.
pub(super) fn offer_hooks(board: &Board) -> Result<()> {
    if board.project.local.hooks_settled().exists() {
        return Ok(());
    }
    board.project.local.hooks_settled().save(&true)?;
    let hooks = Hooks::find(&board.project.repo)?;
    if !hooks.status()?.is_complete() {
        let message = if hooks.install_unasked()? {
            "Installed git hooks that confirm work as it lands; \
             `git board hooks uninstall` removes them."
        } else {
            "`git board init` adds hooks beside yours that confirm work as it lands."
        };
        board.notify(Notice::Info(message.into()));
    }
    Ok(())
}

#[derive(Debug, Serialize)]
pub struct Uninstalled {
    pub refs: usize,
    pub settings: usize,
    pub hooks: Installation,
}

/// Removes the hooks, the helper refs, the config entries and the local files. Boards stay.
pub fn uninstall(board: &mut Board) -> Result<Uninstalled> {
    let repo = &board.project.repo.clone();
    board.join_fetched()?;
    let hooks = uninstall_hooks(board)?;
    let mut refs = Vec::new();
    for folder in [TRACKING, "refs/board-pins+", "refs/board-pins/", FETCHED] {
        refs.extend(repo.list_refs(folder)?);
    }
    // A kept board goes only if its copy under `refs/board/` is whole.
    for (name, tip) in repo.list_refs(KEPT)? {
        if repo.read_ref(&name.replacen(KEPT, "refs/board/", 1))? == Some(tip) {
            refs.push((name, tip));
        }
    }
    repo.delete_refs(&refs.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>())?;
    let settings = Link::remove_config(repo)?;
    for git_dir in repo.git_dirs() {
        for file in [worktree::FILE, checkouts::WORKTREE_FILE, idle::FILE] {
            let _ = std::fs::remove_file(git_dir.join(file));
        }
    }
    spares(repo).remove_all(repo)?;
    checkout::remove_all(repo)?;
    let root = Local::root(repo);
    board.store.close();
    if root.exists() {
        std::fs::remove_dir_all(&root).cannot(format_args!("remove {}", root.display()))?;
    }
    Ok(Uninstalled { refs: refs.len(), settings, hooks })
}
