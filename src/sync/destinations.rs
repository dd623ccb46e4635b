//! Deciding where the board may go, from the user's consent and from what the remote has.

use super::consent::{self, Consent};
use super::link::{Agreed, Link};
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
    if asked.to_share != Agreed::NothingNew {
        return Ok(Some([consent::addresses(repo, board), newly_agreed(repo, link)?].concat()));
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

/// The addresses that this command adds to those that are agreed to.
pub fn newly_agreed(repo: &Repo, link: &Link) -> Result<Vec<String>> {
    let mut addresses = consent::lacking(repo, &link.board, &link.remote)?;
    let fetched = repo.fetch_addresses(&link.remote);
    addresses.retain(|address| match link.asked.to_share {
        Agreed::NothingNew => false,
        Agreed::FetchAddress => fetched.first() == Some(address),
        Agreed::EveryAddress => true,
    });
    Ok(addresses)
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

/// What a plain `git board sync` agrees to. It fails if the remote's name has merely come to mean
/// another repository.
pub fn agreed_by_sync(project: &Project, store: &Store, link: &Link) -> Result<Agreed> {
    let Project { repo, local, .. } = project;
    let consent = link.consent(repo);
    if consent == Consent::Given {
        return Ok(Agreed::NothingNew);
    }
    let is_new_remote = link.memory(local).load().is_none_or(|memory| memory.published.is_none());
    let is_first = is_new_remote && consent == Consent::Unrecorded && !local.last_sync().exists();
    let is_named = is_new_remote && repo.config("board.remote").is_some();
    if is_first || is_named {
        return Ok(Agreed::EveryAddress);
    }
    if store.is_empty() || has_this_board(repo, store, link, Network::Attended)? {
        let has_new_readers = may_have_moved(repo, link) && !is_at_push_urls(repo, link)?;
        return Ok(if has_new_readers { Agreed::FetchAddress } else { Agreed::EveryAddress });
    }
    Err(consent::refusal(repo, &link.board, &link.remote))
}

/// Whether each of the remote's push URLs has the board that was fetched, as an alias of it does.
fn is_at_push_urls(repo: &Repo, link: &Link) -> Result<bool> {
    let Some(theirs) = repo.read_ref(&link.tracking)? else { return Ok(false) };
    repo.is_at_every_push_url(&link.remote, &link.target, theirs)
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
