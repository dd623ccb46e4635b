//! What the git hooks do.

use std::time::Duration;

use super::board::renewal_due;
use super::{Board, Notice, next, sync};
use crate::attribution::WorkFinder;
use crate::error::Result;
use crate::git::Network;
use crate::hooks::Hook;
use crate::model::{Card, State};
use crate::observe::{Depth, branches};
use crate::project::Trunk;

/// How long a background push may go on after the command that started it has stopped waiting.
const PUSH_LIMIT: Duration = Duration::from_secs(20);

pub fn run(board: &mut Board, hook: Hook, args: &[String]) -> Result<()> {
    let repo = board.project.repo.clone();
    let branch = repo.head()?.branch;
    let is_rebasing = branch.is_none() && repo.is_rebasing();
    let is_file_checkout =
        hook == Hook::PostCheckout && args.get(2).is_some_and(|flag| flag == "0");
    if board.store.is_empty() || is_file_checkout || is_rebasing && hook != Hook::PrePush {
        return Ok(());
    }
    board.catch_up();
    let Some(trunk) = board.project.trunk()? else { return Ok(()) };
    match hook {
        Hook::PostCheckout => Ok(()),
        Hook::PrePush => before_push(board, args.first()),
        Hook::PostCommit | Hook::PostMerge | Hook::PostRewrite => {
            after_commit(board)?;
            if branch.as_ref() == Some(&trunk.branch) {
                report_unpushed(board, &trunk)
            } else {
                Ok(())
            }
        }
    }
}

fn before_push(board: &mut Board, remote: Option<&String>) -> Result<()> {
    if board.online_link()?.is_none_or(|link| remote != Some(&link.remote)) {
        return Ok(());
    }
    // The branch is leaving this machine, so others should be able to recognise it.
    let claimed = board.claimed_here()?;
    branches::follow(&board.project, &mut board.store, &claimed)?;
    board.push_in_background()
}

fn after_commit(board: &mut Board) -> Result<()> {
    let mut claimed = board.claimed_here()?;
    for card in claimed.iter().filter(|card| card.last_delivery().is_none()) {
        board.store.read(|view| WorkFinder::new(&board.project, view).save_history(card))?;
    }
    if claimed.iter().any(|card| renewal_due(card, board.now()).is_some()) {
        // Every write renews the claims that are due.
        board.write(|_, _| Ok(()))?;
    } else {
        // The claims are fresh in this clone, but the remote may lack the events that renewed them.
        board.push_renewals()?;
    }
    claimed.retain(|card| card.state == State::Submitted);
    let is_outdated = |card: &Card| card.submissions().any(|submission| submission.outdated);
    for card in branches::follow(&board.project, &mut board.store, &claimed)? {
        let was_outdated = claimed.iter().any(|before| before.id == card.id && is_outdated(before));
        // Work on the next delivery is no news.
        let has_only_progress = card.last_delivery().is_none()
            && claimed.iter().any(|before| before.deliveries == card.deliveries);
        if !(was_outdated && is_outdated(&card)) && !has_only_progress {
            board.notify(Notice::Tracked(Box::new(card.at(board.now()))));
        }
    }
    Ok(())
}

/// Names the cards that this merge or commit brought to the local trunk, ahead of the remote's.
fn report_unpushed(board: &mut Board, trunk: &Trunk) -> Result<()> {
    let submitted = board.store.read(|view| view.in_states(&[State::Submitted]))?;
    let unpushed = next::unpushed(board, &submitted)?;
    if unpushed.is_empty() {
        return Ok(());
    }
    let repo = &board.project.repo;
    let log = repo.reflog(&format!("refs/heads/{}", trunk.branch))?.unwrap_or_default();
    let before = log.iter().nth_back(1).map(|entry| entry.new);
    for (id, landing) in unpushed {
        let had_landed = before.map_or(Ok(false), |before| repo.reaches(before, landing))?;
        if !had_landed {
            board.notify(Notice::Unpushed(Box::new(board.card(id.as_str())?.at(board.now()))));
        }
    }
    Ok(())
}

/// The process that a background push starts.
pub fn publish(board: &mut Board) -> Result<()> {
    let Some(link) = board.online_link()? else { return Ok(()) };
    let synced = sync::exchange(board, &link, Network::within(PUSH_LIMIT), Depth::CatchUp)?;
    for record in synced.changed {
        board.notify(Notice::Changed(Box::new(record)));
    }
    if synced.restored {
        board.notify(Notice::Info(format!(
            "{} had lost some of the board's events; they are restored.",
            link.remote
        )));
    }
    Ok(())
}
