//! Which remote has what: the board, the trunk, and the cards' branches.
//!
//! Usually one remote has all three. In a fork, the trunk is upstream and the rest is on the fork.

use std::path::Path;

use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::model::TrunkRemote;
use crate::model::local_paths::without_folders;

pub(super) const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// By convention, the remote that a fork was made from.
pub(super) const UPSTREAM: &str = "upstream";
/// The namespace that boards are fetched into. Under `refs/remotes/` they would show as branches.
pub const TRACKING: &str = "refs/board-remotes/";

/// The board's remote: `board.remote`, else the one that it is shared through, else `origin`, else
/// the one that a usual trunk follows, else the first.
pub fn board_remote(repo: &Repo) -> Option<String> {
    if let Some(chosen) = repo.config("board.remote") {
        return Some(chosen);
    }
    let mut remotes = repo.remotes();
    if remotes.len() > 1 && remotes.iter().any(|remote| is_shared_through(repo, remote)) {
        remotes.retain(|remote| is_shared_through(repo, remote));
    }
    let followed =
        USUAL_NAMES.iter().filter_map(|name| repo.config(&format!("branch.{name}.remote")));
    let mut preferred = ["origin".to_owned()].into_iter().chain(followed);
    preferred.find(|name| remotes.contains(name)).or(remotes.into_iter().next())
}

/// Sharing gives a remote our refspec, which stays with it under any new name.
fn is_shared_through(repo: &Repo, remote: &str) -> bool {
    let board = repo.config("board.name").unwrap_or_else(|| "main".into());
    let has_been_shared = repo.config_flag(&format!("board.{board}.shared")) == Some(true)
        || repo.config(&format!("board.{board}.sharedWith")).is_some();
    let refspecs = repo.config_all(&format!("remote.{remote}.fetch"));
    has_been_shared && refspecs.iter().any(|refspec| refspec.contains(TRACKING))
}

/// Whether a fetch from the remote writes this clone's own branches.
pub(super) fn is_mirrored(repo: &Repo, remote: &str) -> bool {
    let refspecs = repo.config_all(&format!("remote.{remote}.fetch"));
    refspecs.iter().any(|refspec| refspec.ends_with("refs/*:refs/*"))
}

/// Whether `remote` is the board's remote, under this or another name.
fn is_board_repository(repo: &Repo, remote: &str) -> bool {
    board_remote(repo).is_some_and(|board| {
        board == remote
            || repo.fetch_addresses(&board).first() == repo.fetch_addresses(remote).first()
    })
}

/// How the board records `remote` as the trunk's, so that other clones can find their name for it.
pub fn describe_remote(repo: &Repo, remote: &str) -> TrunkRemote {
    let address = recordable_addresses(repo, remote).into_iter().next();
    TrunkRemote {
        name: remote.to_owned(),
        address: address.filter(|_| !is_board_repository(repo, remote)),
    }
}

/// A remote's addresses as the board may have them, which is without this machine's folders.
fn recordable_addresses(repo: &Repo, remote: &str) -> Vec<String> {
    let hide = |address: String| {
        if Path::new(&address).is_absolute() { without_folders(&address) } else { address }
    };
    repo.fetch_addresses(remote).into_iter().map(hide).collect()
}

/// This clone's name for the remote that the board records.
pub(super) fn find_recorded(repo: &Repo, recorded: &TrunkRemote) -> Option<String> {
    let Some(address) = &recorded.address else { return board_remote(repo) };
    let mut remotes = repo.remotes();
    remotes.sort_by_key(|name| *name != recorded.name);
    let by_address = remotes.iter().find(|name| recordable_addresses(repo, name).contains(address));
    // The repository may have moved, or have another address on this machine. But the board's
    // remote is the fork, whatever it is called here.
    let by_name = || {
        remotes.first().filter(|&name| *name == recorded.name && !is_board_repository(repo, name))
    };
    by_address.or_else(by_name).cloned()
}

/// The error of a clone that has no remote for the trunk's repository.
pub(super) fn lacks_remote(repo: &Repo, name: &str, address: &str, branch: &str) -> Error {
    let message =
        format!("the trunk is {branch} of {address}, and no remote here fetches from that");
    let name =
        if repo.has_remote(name) || !crate::git::is_valid_name(name) { UPSTREAM } else { name };
    Error::new(Code::CannotTell, message).hint(format!(
        "run `git remote add {name} URL` and `git board sync`; \
         `git board init --trunk REMOTE/BRANCH` chooses another trunk for every clone"
    ))
}

/// The remote and the branch that the local `branch` pulls from, if that makes this a fork of it.
pub(super) fn forked_from(repo: &Repo, branch: &str) -> Result<Option<(String, String)>> {
    let (Some(board), Some(pulled)) =
        (board_remote(repo), repo.config(&format!("branch.{branch}.remote")))
    else {
        return Ok(None);
    };
    if pulled == board || !repo.has_remote(&pulled) || board == UPSTREAM {
        return Ok(None);
    }
    // Somebody who clones their own fork, and joins the team's board with `board.remote`, pulls from
    // the fork. The trunk stays with the board, as it is for the rest of the team.
    let has_joined_team = repo.config("board.remote").is_some()
        && pulled != UPSTREAM
        && is_board_published(repo)?
        && repo.remote_tip(&board, branch)?.is_some();
    if has_joined_team {
        return Ok(None);
    }
    let merged = repo.config(&format!("branch.{branch}.merge"));
    let name = merged.as_deref().and_then(|name| name.strip_prefix("refs/heads/"));
    Ok(Some((pulled, name.unwrap_or(branch).to_owned())))
}

/// Whether the board's remote had a board when it was last fetched.
pub(super) fn is_board_published(repo: &Repo) -> Result<bool> {
    let Some(remote) = board_remote(repo) else { return Ok(false) };
    Ok(!repo.list_refs(&tracking_folder(repo, &remote))?.is_empty())
}

/// The folder of refs that a remote's boards are fetched into, with its final slash.
pub fn tracking_folder(repo: &Repo, remote: &str) -> String {
    // `git remote rename` leaves our refspec as it was, fetching into the old name's folder.
    let specs = repo.config_all(&format!("remote.{remote}.fetch"));
    let folder = specs.iter().find_map(|spec| spec.split_once(TRACKING)?.1.rsplit_once('/'));
    format!("{TRACKING}{}/", folder.map_or(remote, |(folder, _)| folder))
}

/// The remotes that may have a card's branch. The first is the one to push it to.
pub(super) fn branch_remotes(repo: &Repo, trunk_remote: Option<&str>, branch: &str) -> Vec<String> {
    let chosen = [format!("branch.{branch}.pushRemote"), "remote.pushDefault".to_owned()];
    let chosen = chosen.iter().filter_map(|key| repo.config(key));
    // A repository that has nothing but the board is no place for code.
    let has_code = |remote: &String| {
        Some(remote.as_str()) == trunk_remote
            || remote == "origin"
            || repo.list_refs(&format!("refs/remotes/{remote}/")).is_ok_and(|refs| !refs.is_empty())
    };
    let fork = board_remote(repo).filter(has_code);
    let mut remotes = Vec::new();
    for remote in chosen.chain(fork).chain(trunk_remote.map(str::to_owned)) {
        if repo.has_remote(&remote) && !remotes.contains(&remote) {
            remotes.push(remote);
        }
    }
    remotes
}
