//! Deciding where the board may go, from the user's consent and from what the remote has.

use super::consent::{self, Consent};
use super::link::Link;
use crate::error::Result;
use crate::git::{Network, Repo};
use crate::project::Project;
use crate::store::Store;

/// The addresses that the board may be pushed to. `None` if the remote's own is not among them.
pub fn find(
    repo: &Repo,
    store: &Store,
    link: &Link,
    network: Network,
) -> Result<Option<Vec<String>>> {
    let Link { remote, board, asked, .. } = link;
    if asked.to_share {
        return repo.all_addresses(remote).map(Some);
    }
    match link.consent(repo) {
        Consent::Given => Ok(Some(consent::addresses(repo, board))),
        // Version 0.1.0 recorded no address. A repository that has the board was the one.
        Consent::Unrecorded
            if link.is_shared(repo) && has_this_board(repo, store, link, network)? =>
        {
            let addresses = Vec::from_iter(repo.fetch_addresses(remote).into_iter().next());
            consent::record(repo, board, &addresses)?;
            Ok(Some(addresses))
        }
        Consent::Unrecorded | Consent::ForOthers => Ok(None),
    }
}

pub(super) fn require(
    repo: &Repo,
    store: &Store,
    link: &Link,
    network: Network,
) -> Result<Vec<String>> {
    find(repo, store, link, network)?
        .ok_or_else(|| consent::refusal(repo, &link.board, &link.remote))
}

/// Whether a plain `git board sync` is to begin sharing with the remote. It fails if the remote's
/// name has merely come to mean another repository.
pub fn is_chosen_by_sync(project: &Project, store: &Store, link: &Link) -> Result<bool> {
    let Project { repo, local, .. } = project;
    let consent = link.consent(repo);
    if consent == Consent::Given {
        return Ok(false);
    }
    let is_new_remote = link.memory(local).load().is_none_or(|memory| memory.published.is_none());
    let is_first = is_new_remote && consent == Consent::Unrecorded && !local.last_sync().exists();
    let is_named = is_new_remote && repo.config("board.remote").is_some();
    if is_first
        || is_named
        || store.is_empty()
        || has_this_board(repo, store, link, Network::Attended)?
    {
        return Ok(true);
    }
    Err(consent::refusal(repo, &link.board, &link.remote))
}

/// Whether the board has been shared, and the remote is not known to be where it went.
pub(super) fn may_have_moved(repo: &Repo, link: &Link) -> bool {
    match link.consent(repo) {
        Consent::Given => false,
        Consent::ForOthers => true,
        Consent::Unrecorded => link.is_shared(repo),
    }
}

/// Whether the repository that the remote now leads to has this very board.
fn has_this_board(repo: &Repo, store: &Store, link: &Link, network: Network) -> Result<bool> {
    repo.fetch(&link.remote, &[link.refspec()], false, network)?;
    repo.read_ref(&link.tracking)?.map_or(Ok(false), |theirs| store.is_same_board(theirs))
}
