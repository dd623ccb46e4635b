//! Exchanging events with the remote.

use std::time::Duration;

use serde::Serialize;

use super::board::is_somebodys_loss;
use super::{Board, WarnOnError};
use crate::env;
use crate::error::Result;
use crate::error::none_if_unknown;
use crate::git::{Network, is_valid_name, oid};
use crate::model::Submission;
use crate::observe::{Depth, Options, branches};
use crate::store::{Joined, Record};
use crate::sync::{Link, SyncReport};

/// How long a command waits for a fetch or a push that is only a side effect of it.
pub(super) const NETWORK_LIMIT: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize)]
pub struct Synced {
    pub remote: String,
    pub received: usize,
    pub sent: usize,
    /// The remote had lost events that it once had, and has them again.
    pub restored: bool,
    /// Somebody has redacted the board, and this clone has followed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    /// Events that applied before this sync and do not now, or the other way round.
    pub changed: Vec<Record>,
}

/// Fetches, joins, audits and pushes. The first call makes the board a shared one.
pub fn sync(board: &mut Board) -> Result<Synced> {
    let link = board.require_link()?;
    let synced = exchange(board, &link, Network::Attended, Depth::Asked)?;
    link.follow(&board.project.repo)?;
    link.share(&board.project.repo)?;
    Ok(synced)
}

pub(super) fn exchange(
    board: &mut Board,
    link: &Link,
    network: Network,
    depth: Depth,
) -> Result<Synced> {
    let mut report = SyncReport { joined: pull(board, link, network)?, ..SyncReport::default() };
    branches::follow_submitted(&board.project, &mut board.store).warn_on_error(board);
    board.observe_in_passing(Options { depth, fresh: true, forge: false });
    let trunk = board.project.trunk()?;
    let pushed = board.syncer(link).push(trunk.as_ref(), network, &mut report);
    // The join is kept even if the push fails, so report the events that it displaced either way.
    pushed.inspect_err(|_| board.report_changes(&report.joined))?;
    board.report_lost_to_copies(&report.joined);
    let SyncReport { joined: Joined { arrived, mut changed, redacted, .. }, sent, restored } =
        report;
    changed.retain(is_somebodys_loss);
    if arrived > 0 {
        board.warn_of_new_cycles("edits in two clones");
    }
    board.project.local.last_sync().save(&env::now()).warn_on_error(board);
    Ok(Synced { remote: link.remote.clone(), received: arrived, sent, restored, redacted, changed })
}

/// Fetches and joins the remote's board, and fetches the trunk that it names.
pub(super) fn pull(board: &mut Board, link: &Link, network: Network) -> Result<Joined> {
    let guess = board.project.trunk()?;
    let mut joined = board.syncer(link).pull(guess.as_ref(), network)?;
    board.reload()?;
    let recorded = board.project.trunk()?;
    if recorded.as_ref().map(|trunk| &trunk.branch) != guess.as_ref().map(|trunk| &trunk.branch) {
        joined.extend(board.syncer(link).pull(recorded.as_ref(), network)?);
        board.reload()?;
    }
    fetch_targets(board, network)?;
    Ok(joined)
}

/// Fetches the branches besides the trunk that cards are aimed at.
pub(super) fn fetch_targets(board: &Board, network: Network) -> Result<()> {
    let Some(remote) = board.project.trunk()?.and_then(|trunk| trunk.remote) else { return Ok(()) };
    let mut names = board.store.read(|view| view.targets())?;
    names.retain(|name| is_valid_name(name));
    // A pattern, unlike a name, is no error for a branch that the remote lacks.
    let refspecs: Vec<_> = names
        .iter()
        .map(|name| format!("+refs/heads/{name}*:refs/remotes/{remote}/{name}*"))
        .collect();
    if !refspecs.is_empty() {
        let _lock = board.project.local.network_lock()?;
        board.project.repo.fetch(&remote, &refspecs, false, network)?;
    }
    Ok(())
}

/// Fetches a submission's branch, if this clone lacks its head.
pub(super) fn fetch_submission(board: &Board, submission: &Submission) -> Result<()> {
    let repo = &board.project.repo;
    if let Some(remote) = board.project.require_trunk()?.remote
        && let Some(branch) = submission.branch.as_ref().filter(|branch| is_valid_name(branch))
        && none_if_unknown(repo.commit(oid(&submission.head)))?.is_none()
    {
        let refspec = [format!("+refs/heads/{branch}:refs/remotes/{remote}/{branch}")];
        let _lock = board.project.local.network_lock()?;
        repo.fetch(&remote, &refspec, false, Network::Attended)?;
    }
    Ok(())
}

/// Gets the latest board and trunk if the board is shared, and confirms what has landed there.
/// Returns the link if the remote answered. If it did not, that is only a notice.
pub(super) fn fetch_in_passing(board: &mut Board) -> Result<Option<Link>> {
    let Some(link) = board.online_link()? else { return Ok(None) };
    let Some(joined) = pull(board, &link, Network::within(NETWORK_LIMIT)).warn_on_error(board)
    else {
        return Ok(None);
    };
    board.report_changes(&joined);
    board.observe_in_passing(Options { fresh: true, ..Options::default() });
    Ok(Some(link))
}
