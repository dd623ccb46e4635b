//! Exchanging events with the remote.

use serde::Serialize;

use super::Board;
use super::board::is_somebodys_loss;
use crate::audit::{Depth, Options};
use crate::error::Result;
use crate::git::Network;
use crate::store::{Joined, Record};
use crate::sync::{Link, Report};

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

const SYNCED: &str = "synced";

/// When this clone last exchanged events with the remote in both directions.
pub(super) fn last_succeeded(board: &Board) -> Option<crate::model::Time> {
    board.store.load(SYNCED)
}

/// Fetches, joins, audits and pushes. The first call makes the board a shared one.
pub fn sync(board: &Board) -> Result<Synced> {
    let link = Link::require(&board.repo, board.store.name())?;
    let synced = exchange(board, &link, Network::Attended, Depth::Asked)?;
    link.follow(&board.repo)?;
    link.share(&board.repo)?;
    Ok(synced)
}

pub(super) fn exchange(
    board: &Board,
    link: &Link,
    network: Network,
    depth: Depth,
) -> Result<Synced> {
    let mut report = Report { joined: pull(board, link, network)?, ..Report::default() };
    let trunk = board.trunk()?;
    if let Some(trunk) = trunk.as_ref().filter(|_| board.store.is_writable()) {
        board.aside(board.with_audit(trunk, |audit| audit.track_submitted()));
        board.observe(Options { depth, fresh: true, forge: false });
    }
    let pushed =
        board.with_syncer(link, |syncer| syncer.push(trunk.as_ref(), network, &mut report));
    // The join stands even if the push fails, so its losers must hear of it either way.
    pushed.inspect_err(|_| board.report_changes(&report.joined))?;
    let Report { joined: Joined { arrived, mut changed, redacted }, sent, restored } = report;
    changed.retain(is_somebodys_loss);
    if arrived > 0 {
        board.aside(super::ready::note_cycles(board));
    }
    board.aside(board.store.save(SYNCED, &crate::env::now()));
    Ok(Synced { remote: link.remote.clone(), received: arrived, sent, restored, redacted, changed })
}

/// Fetches and joins the remote's board, and fetches the trunk that it names.
pub(super) fn pull(board: &Board, link: &Link, network: Network) -> Result<Joined> {
    let guess = board.trunk()?;
    let mut joined = board.with_syncer(link, |syncer| syncer.pull(guess.as_ref(), network))?;
    let recorded = board.trunk()?;
    if recorded.as_ref().map(|trunk| &trunk.branch) != guess.as_ref().map(|trunk| &trunk.branch) {
        joined.extend(board.with_syncer(link, |syncer| syncer.pull(recorded.as_ref(), network))?);
    }
    Ok(joined)
}
