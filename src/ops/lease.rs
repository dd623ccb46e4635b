//! Keeping claims alive with no heartbeat: commits and board activity are the signs of life.

use super::{Board, git_hook};
use crate::audit::{Outset, Trunk};
use crate::error::{Result, known};
use crate::git::oid;
use crate::model::{Action, Card, Claim, Seconds, State, Time};
use crate::store::{Transaction, View};

/// The time up to which lapsed claims have been checked for commits.
const CHECKED: &str = "lapsed";
/// A commit from further in the future than this has a wrong date, and would keep a claim for ever.
const SKEW: Seconds = Seconds(300);

fn is_half_spent(claim: &Claim, alive: Time, now: Time) -> bool {
    now.since(alive).0 >= claim.lease.0 / 2
}

fn started(cards: Vec<Card>) -> impl Iterator<Item = (Card, Claim)> {
    cards
        .into_iter()
        .filter(|card| card.state == State::Started)
        .filter_map(|card| card.claim.clone().map(|claim| (card, claim)))
}

/// Renews the claims of `worktree` that are past half their lease.
pub(super) fn renew(
    transaction: &mut Transaction<'_, '_>,
    worktree: Option<&str>,
    now: Time,
) -> Result<()> {
    for (card, claim) in started(transaction.view()?.held_in(worktree)?) {
        if is_half_spent(&claim, claim.alive, now) {
            transaction.push(&card.id, Action::Renew { claim: claim.id, seen: None })?;
        }
    }
    Ok(())
}

/// After a commit in this worktree.
pub(super) fn renew_on_commit(board: &Board) -> Result<()> {
    if started(board.held()?).any(|(_, claim)| is_half_spent(&claim, claim.alive, board.now)) {
        return board
            .write(|transaction| renew(transaction, board.worktree().as_deref(), board.now));
    }
    // What keeps a claim fresh here may not have been sent yet.
    publish(board)
}

/// Sends the board if other clones would otherwise soon take one of this worktree's claims for dead.
pub(super) fn publish(board: &Board) -> Result<()> {
    let Some(link) = board.shared_link()? else { return Ok(()) };
    for (card, claim) in started(board.held()?) {
        if !is_half_spent(&claim, claim.at, board.now) {
            continue;
        }
        let theirs = board.repo.read_ref(&link.tracking)?;
        let published = board.store.read(|view| view.published_history(&card.id, theirs))?;
        let life = published
            .iter()
            .find(|record| record.applied && record.event.worktree == claim.worktree);
        if is_half_spent(&claim, life.map_or(claim.at, |life| life.event.at), board.now) {
            // Another worktree's recent push did not carry this renewal, so it must not delay it.
            let stamp = format!("renewals/{}", claim.worktree.unwrap_or_default());
            return git_hook::send(board, &link, &stamp, Seconds(claim.lease.0 / 8));
        }
    }
    Ok(())
}

/// The renewal that a lapsed claim has earned by a commit that nothing recorded.
pub(super) fn earned(
    board: &Board,
    view: &View<'_>,
    trunk: Option<&Trunk>,
    card: &Card,
) -> Result<Option<Action>> {
    let lapsed = card.claim.as_ref().filter(|_| card.expires().is_some_and(|end| end <= board.now));
    let (Some(claim), Some(trunk)) = (lapsed, trunk) else { return Ok(None) };
    let head = if Outset::load(&board.store, card).is_some() {
        board
            .with_audit(trunk, |audit| audit.finder(view).work(card))
            .ok()
            .map(|work| oid(&work.head))
    } else if let (Some(remote), Some(branch)) = (&trunk.remote, &claim.branch) {
        let pushed = board.repo.remote_tip(remote, branch)?;
        let is_on_trunk = pushed
            .zip(trunk.tip)
            .map(|(pushed, tip)| known(board.repo.reaches(tip, pushed)))
            .transpose()?;
        pushed.filter(|_| is_on_trunk != Some(Some(true)))
    } else {
        None
    };
    let seen = head.map(|head| board.repo.commit(head)).transpose()?.map(|commit| commit.time);
    let seen =
        seen.filter(|&seen| seen.plus(claim.lease) > board.now && seen <= board.now.plus(SKEW));
    Ok(seen.map(|seen| Action::Renew { claim: claim.id.clone(), seen: Some(seen) }))
}

/// Gives each of `cards` the renewal that it has earned. Says whether any had.
pub(super) fn revive(board: &Board, cards: &[Card]) -> Result<bool> {
    let (trunk, mut any) = (board.trunk()?, false);
    for card in cards {
        if let Some(renewal) = board.store.read(|view| earned(board, view, trunk.as_ref(), card))? {
            any |= board
                .store
                .write(&board.observer()?, |transaction| {
                    transaction.push(&card.id, renewal.clone())
                })
                .is_ok();
        }
    }
    Ok(any)
}

/// Looks after claims that have ended: they may have earned a renewal, or their work may have landed.
pub(super) fn check_lapsed(board: &Board) -> Result<()> {
    revive_lapsed(board)?;
    super::start::earlier::watch(board)
}

/// Checks each claim once, when it lapses. A takeover checks again.
fn revive_lapsed(board: &Board) -> Result<()> {
    let lapsed = board.store.read(|view| {
        view.lapsed(
            view.note(CHECKED)?.filter(|&last| last <= board.now).unwrap_or_default(),
            board.now,
        )
    })?;
    if lapsed.is_empty() {
        return Ok(());
    }
    let revived = revive(board, &lapsed)?;
    board.store.annotate(|view| view.set_note(CHECKED, Some(&board.now)))?;
    match board.shared_link()? {
        Some(link) if revived => git_hook::send_along(board, &link),
        _ => Ok(()),
    }
}
