//! The repositories that this clone's user has agreed to send the board to.
//!
//! Consent is recorded by address, since a remote's name and URLs can come to mean another
//! repository. Every push of the board asks here for the addresses that it may reach.

use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::model::text::some_of;

/// Whether the board may go to the repository that a remote is fetched from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Consent {
    Given,
    /// No address is recorded. The board was never shared, or was by version 0.1.0.
    Unrecorded,
    /// The board was shared with other repositories.
    ForOthers,
}

fn key(board: &str) -> String {
    format!("board.{board}.sharedWith")
}

pub fn addresses(repo: &Repo, board: &str) -> Vec<String> {
    repo.config_all(&key(board))
}

pub fn of(repo: &Repo, board: &str, remote: &str) -> Consent {
    let agreed = addresses(repo, board);
    if agreed.is_empty() {
        Consent::Unrecorded
    } else if repo.fetch_addresses(remote).first().is_some_and(|read| agreed.contains(read)) {
        Consent::Given
    } else {
        Consent::ForOthers
    }
}

/// The addresses of a remote that are not yet agreed to.
pub fn lacking(repo: &Repo, board: &str, remote: &str) -> Result<Vec<String>> {
    let agreed = addresses(repo, board);
    let mut lacking = repo.all_addresses(remote)?;
    lacking.retain(|address| !agreed.contains(address));
    Ok(lacking)
}

/// The agreed addresses that belong to none of `remotes`.
pub fn addresses_beyond<'a>(
    repo: &Repo,
    board: &str,
    remotes: impl Iterator<Item = &'a String>,
) -> Vec<String> {
    // A remote that has been removed has no addresses.
    let covered: Vec<_> =
        remotes.flat_map(|remote| repo.all_addresses(remote).unwrap_or_default()).collect();
    let mut addresses = addresses(repo, board);
    addresses.retain(|address| !covered.contains(address));
    addresses
}

pub fn record(repo: &Repo, board: &str, addresses: &[String]) -> Result<()> {
    for address in addresses {
        repo.configure(&["--fixed-value", "--replace-all", &key(board), address, address])?;
    }
    Ok(())
}

/// The error of a push to a repository that nobody has chosen.
pub fn refusal(repo: &Repo, board: &str, remote: &str) -> Error {
    let address = repo.fetch_addresses(remote).into_iter().next().unwrap_or_default();
    let agreed = addresses(repo, board);
    let reason = if agreed.is_empty() {
        "which does not have this board".to_owned()
    } else {
        format!("and the board was shared with {}", some_of(agreed))
    };
    Error::new(
        Code::Remote,
        format!("the board is not sent: {remote} leads to {address}, {reason}"),
    )
    .hint(
        "`git board sync --share` sends all of it there; \
         `git config board.remote REMOTE` picks another remote",
    )
}
