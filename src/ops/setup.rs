//! Setting a repository up for the board, and taking everything but the board out again.

use std::path::Path;

use serde::Serialize;

use super::{Board, Notice, WarnOnError, sync};
use crate::error::{Code, Context, Error, Result};
use crate::git::{self, Network};
use crate::hooks::{Hooks, Installation};
use crate::model::{Action, policy};
use crate::project::{Trunk, policies_above};
use crate::store::local::{Local, worktree};
use crate::sync::Link;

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
}

pub fn init(board: &mut Board, trunk: Option<&str>) -> Result<Initialised> {
    let repo = &board.project.repo.clone();
    let link = board.link()?.map(|_| board.require_link()).transpose()?;
    let trunk = trunk.map(|name| check_trunk(board, link.as_ref(), name)).transpose()?;
    let shared = match &link {
        Some(link) => join_remote_board(board, link)?,
        None => false,
    };
    board.write(|_, transaction| {
        let settings = transaction.view()?.settings()?;
        if let Some(branch) = trunk.clone()
            && trunk != settings.trunk
        {
            transaction.push_setting(Action::Trunk { branch, over: settings.stamp })?;
        }
        Ok(())
    })?;
    let hooks = install_hooks(board)?;
    board.reload()?;
    board.catch_up();
    if let Some(ignored) = policies_above(&board.project, &[])? {
        board.notify(Notice::Warning(ignored));
    }
    let counts = board.store.read(|view| view.counts(board.project.now))?;
    Ok(Initialised {
        board: board.store.ref_name().to_owned(),
        trunk: board.project.trunk()?.map(|trunk| trunk.name()),
        remote: link.map(|link| link.remote),
        shared,
        cards: counts.iter().map(|(_, cards)| cards).sum(),
        hooks,
        suggested_gate: repo.workdir().and_then(suggest_gate),
    })
}

/// Gets the remote's board, if it has one. Returns whether this clone now shares its own.
fn join_remote_board(board: &mut Board, link: &Link) -> Result<bool> {
    if let Some(joined) = sync::pull(board, link, Network::Attended).warn_on_error(board) {
        board.report_changes(&joined);
    }
    let repo = &board.project.repo;
    link.follow(repo)?;
    if repo.read_ref(&link.tracking)?.is_none() {
        return Ok(false);
    }
    link.share(repo)?;
    Ok(repo.config_flag(&link.shared_key()) != Some(false))
}

fn suggest_gate(top: &Path) -> Option<&'static str> {
    /// A file, the text that it must contain, and the command that it suggests.
    const SIGNS: [(&str, &str, &str); 10] = [
        ("Cargo.toml", "", "cargo test"),
        ("go.mod", "", "go test ./..."),
        ("package.json", "\"test\"", "npm test"),
        ("pytest.ini", "", "pytest"),
        ("conftest.py", "", "pytest"),
        ("pyproject.toml", "", "pytest"),
        ("setup.cfg", "pytest", "pytest"),
        ("tox.ini", "pytest", "pytest"),
        ("Makefile", "\ntest:", "make test"),
        ("Makefile", "\ncheck:", "make check"),
    ];
    if top.join(policy::FILE).exists() {
        return None;
    }
    let contains = |file: &str, sign: &str| {
        std::fs::read(top.join(file))
            .is_ok_and(|text| format!("\n{}", String::from_utf8_lossy(&text)).contains(sign))
    };
    SIGNS.iter().find(|(file, sign, _)| contains(file, sign)).map(|&(.., command)| command)
}

/// The branch that `name` means, which may be written `origin/main`.
fn check_trunk(board: &Board, link: Option<&Link>, name: &str) -> Result<String> {
    let bare =
        link.and_then(|link| name.strip_prefix(&link.remote)?.strip_prefix('/')).unwrap_or(name);
    let repo = &board.project.repo;
    let exists = git::is_valid_name(bare)
        && (Trunk::find(repo, Some(bare))?.is_some_and(|trunk| trunk.tip.is_some())
            || repo.branch_tip(bare)?.is_some()
            || repo.head()?.branch.as_deref() == Some(bare));
    if !exists {
        return Err(Error::new(Code::InvalidInput, format!("there is no branch {name:?}"))
            .hint("`git branch --all` lists them"));
    }
    Ok(bare.to_owned())
}

pub fn hook_status(board: &Board) -> Result<Installation> {
    Ok(Hooks::find(&board.project.repo)?.status())
}

pub fn install_hooks(board: &Board) -> Result<Installation> {
    board.project.local.hooks_settled().save(&true)?;
    Hooks::find(&board.project.repo)?.install()
}

pub fn uninstall_hooks(board: &Board) -> Result<Installation> {
    board.project.local.hooks_settled().save(&true)?;
    Hooks::find(&board.project.repo)?.uninstall()
}

/// Installs the hooks if that changes nobody's files. It tries only once in each clone.
pub(super) fn offer_hooks(board: &Board) -> Result<()> {
    if board.project.local.hooks_settled().exists() {
        return Ok(());
    }
    board.project.local.hooks_settled().save(&true)?;
    let hooks = Hooks::find(&board.project.repo)?;
    if !hooks.status().is_complete() {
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
    let hooks = Hooks::find(repo)?.uninstall()?;
    let refs =
        [repo.list_refs("refs/board-remotes/")?, repo.list_refs("refs/board-pins/")?].concat();
    repo.delete_refs(&refs.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>())?;
    let settings = Link::remove_config(repo)?;
    for git_dir in repo.git_dirs() {
        let _ = std::fs::remove_file(git_dir.join(worktree::FILE));
    }
    let root = Local::root(repo);
    board.store.close();
    if root.exists() {
        std::fs::remove_dir_all(&root).cannot(format_args!("remove {}", root.display()))?;
    }
    Ok(Uninstalled { refs: refs.len(), settings, hooks })
}
