//! What the git hooks do.

use std::time::Duration;

use super::board::renewal_due;
use super::{Board, Notice, WarnOnError, next, sync};
use crate::attribution::WorkFinder;
use crate::env;
use crate::error::Result;
use crate::git::Network;
use crate::hooks::{self, Hook};
use crate::model::{Card, Source, State};
use crate::observe::{Depth, branches};
use crate::project::Trunk;
use crate::store::{CardSet, View};
use crate::sync::background;

/// How long a background push may go on after the command that started it has stopped waiting.
const PUSH_LIMIT: Duration = Duration::from_secs(20);
/// The same for a submission, without which no other clone can confirm the work.
const SUBMISSION_LIMIT: Duration = Duration::from_secs(3600);

pub fn run(board: &mut Board, hook: Hook, args: &[String]) -> Result<()> {
    let repo = board.project.repo.clone();
    if hooks::are_turned_off(&repo) {
        return Ok(());
    }
    hooks::update_for_lfs(&repo).warn_on_error(board);
    let branch = repo.head()?.branch;
    let is_rebasing = branch.is_none() && repo.is_rebasing();
    let is_file_checkout =
        hook == Hook::PostCheckout && args.get(2).is_some_and(|flag| flag == "0");
    if board.store.is_empty() || is_file_checkout || is_rebasing && hook != Hook::PrePush {
        return Ok(());
    }
    board.catch_up();
    match hook {
        Hook::PostCheckout => Ok(()),
        Hook::PrePush => before_push(board, args.first()),
        Hook::PostCommit | Hook::PostMerge | Hook::PostRewrite => {
            let Some(trunk) = board.project.trunk()? else { return Ok(()) };
            after_commit(board)?;
            if branch.as_ref() == Some(&trunk.branch) {
                report_unpushed(board, &trunk)?;
            }
            if hook == Hook::PostCommit { mark_if_idle(board, &trunk) } else { Ok(()) }
        }
    }
}

/// `remote` is where the user's push goes: a remote's name, or a URL.
fn before_push(board: &mut Board, remote: Option<&String>) -> Result<()> {
    let Some(link) = board.online_link()? else { return Ok(()) };
    // The branch is leaving this machine, so others should be able to recognise it.
    let claimed = board.claimed_here()?;
    branches::follow(&board.project, &mut board.store, &claimed).warn_on_error(board);
    branches::follow_submitted(&board.project, &mut board.store).warn_on_error(board);
    // Any push may carry a submitted commit, under any name and to any URL.
    if background::has_unpublished_submission(&board.project, &board.store, &link)? {
        if env::is_on_terminal() {
            return publish(board, Network::Attended);
        }
        return board.push_with(background::push_submissions);
    }
    if remote == Some(&link.remote) { board.push_in_background() } else { Ok(()) }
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
        let is_still_outdated = was_outdated && is_outdated(&card);
        if !is_still_outdated && !has_only_progress {
            board.notify(Notice::Tracked(Box::new(card.at(board.now()))));
        }
    }
    Ok(())
}

/// If this worktree has no card, lets its next commits skip the hook, except on the branches where
/// they could land or undo some card's work.
fn mark_if_idle(board: &Board, trunk: &Trunk) -> Result<()> {
    // The hook's line learns the branch from the file `HEAD`.
    if !board.project.repo.has_loose_refs() {
        return Ok(());
    }
    board.store.read(|view| {
        if !board.project.claimed(view)?.is_empty() {
            return Ok(());
        }
        let mut watched = view.targets()?;
        // A commit from here on a claimed branch may earn that claim a renewal.
        let started = view.in_states(&[State::Started])?;
        watched.extend(started.into_iter().filter_map(|card| card.claim?.branch));
        if awaits_commits(view, trunk)? {
            watched.push(trunk.branch.clone());
        }
        board.store.mark_idle(view.tip()?, &watched)
    })
}

/// Whether a commit on the local branch of the trunk's name may be news for any card.
fn awaits_commits(view: &View<'_>, trunk: &Trunk) -> Result<bool> {
    use State::{Done, Landed, Reverted, Started, Submitted};
    if trunk.remote.is_some() {
        // The commit does not move the trunk, so all that there is to tell is what awaits a push.
        return Ok(view.stored_in(Submitted)? > 0);
    }
    for state in [Started, Submitted, Landed, Done, Reverted] {
        if view.stored_in(state)? > 0 {
            return Ok(true);
        }
    }
    let has_plan = view.sources()?.iter().any(|source| Source::is_plan(source));
    Ok(has_plan || view.activity(CardSet::Attempted)? > 0)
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
pub fn publish_briefly(board: &mut Board) -> Result<()> {
    publish(board, Network::within(PUSH_LIMIT))
}

/// The same, for a push that carries a submission.
pub fn publish_patiently(board: &mut Board) -> Result<()> {
    publish(board, Network::within(SUBMISSION_LIMIT))
}

fn publish(board: &mut Board, network: Network) -> Result<()> {
    let Some(link) = board.online_link()? else { return Ok(()) };
    let synced = sync::exchange(board, &link, network, Depth::CatchUp).inspect_err(|error| {
        board.project.local.push_failure().save(&error.message).warn_on_error(board);
    })?;
    for record in synced.changed {
        board.notify(Notice::Changed(Box::new(record)));
    }
    if synced.restored {
        board.notify(Notice::Info(format!(
            "{} had gone back to an earlier state of the board; it is restored.",
            link.remote
        )));
    }
    Ok(())
}
