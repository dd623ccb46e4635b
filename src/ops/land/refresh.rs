//! Keeping the queue level with the remote.

use crate::env;
use crate::error::Result;
use crate::git::Network;
use crate::observe::{Depth, Options, branches};
use crate::ops::{Board, WarnOnError, sync};
use crate::sync::trunk::check_is_default;

/// Gets the latest trunk, and unless the board is offline, what others have recorded of the cards.
pub fn refresh(board: &mut Board) -> Result<()> {
    board.project.now = env::now();
    board.store.refresh()?;
    let trunk = board.project.require_trunk()?;
    if board.is_offline() {
        sync::fetch_trunk(board, &trunk, Network::Attended)?;
        sync::fetch_targets(board, Network::Attended)?;
    } else if trunk.source(&board.project.repo).is_some() {
        sync::pull_with_trunk(board)?;
    }
    board.reload()?;
    check_is_default(&board.project, &board.project.require_trunk()?)?;
    branches::follow_submitted(&board.project, &mut board.store)?;
    board.observe_in_passing(Options { fresh: true, ..Options::default() });
    Ok(())
}

/// Confirms what has landed, and tells other clones of that and of what was sent back. Those things
/// have happened, so a failure here is only a warning.
pub fn publish(board: &mut Board) {
    match board.online_link().warn_on_error(board).flatten() {
        Some(link) => {
            sync::exchange(board, &link, Network::Attended, Depth::CatchUp).warn_on_error(board);
        }
        None => _ = refresh(board).warn_on_error(board),
    }
}
