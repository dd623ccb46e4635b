//! Work that is ready to land.

use crate::spine::steps;
use crate::support::Repo;

/// Submits a card on a new branch of this name, and has somebody else pass it.
#[track_caller]
pub fn submit_reviewed(repo: &Repo, branch: &str) -> String {
    let id = steps::submit(repo, branch);
    repo.actor("zoe").board(&format!("review {id} --pass")).ok();
    id
}
