//! Claiming a card.

use super::add::NewCard;
use super::state::wrong_state;
use super::{Board, setup};
use crate::audit::{Outset, Trunk};
use crate::error::{Code, Error, Result};
use crate::git::sha;
use crate::model::text::some_of;
use crate::model::{Action, Card, Seconds, Start, State};
use crate::store::Transaction;

pub const DEFAULT_LEASE: Seconds = Seconds::hours(4);

pub enum Target {
    Card(String),
    New(NewCard),
}

pub fn start(board: &Board, target: &Target, lease: Seconds) -> Result<Card> {
    let trunk = board.trunk()?;
    if let (Target::Card(_), Some(absence)) = (target, board.absence()) {
        return Err(absence);
    }
    let card = board.write(|transaction| {
        let view = transaction.view()?;
        let card = match target {
            Target::Card(id) => view.resolve(id)?,
            Target::New(new) => transaction.create(new.draft(&view)?)?,
        };
        claim(board, transaction, trunk.as_ref(), &card, lease)
    })?;
    board.aside(setup::offer_hooks(board));
    Ok(card)
}

pub(super) fn claim(
    board: &Board,
    transaction: &mut Transaction<'_, '_>,
    trunk: Option<&Trunk>,
    card: &Card,
    lease: Seconds,
) -> Result<Card> {
    let view = transaction.view()?;
    let branch = board.repo.head()?.branch;
    let is_own = board.holds(card) && card.owner == Some(board.actor());
    match (card.clone().at(board.now).state, &card.claim) {
        (_, Some(claim)) if is_own && card.state == State::Started => {
            // Starting again is harmless. It moves the card to this branch only while it has no work.
            let has_work = trunk.is_some_and(|trunk| {
                board.with_audit(trunk, |audit| audit.finder(&view).work(card).is_ok())
            });
            if has_work || claim.branch == branch && claim.lease == lease {
                return transaction.push(&card.id, Action::Renew { claim: claim.id.clone() });
            }
        }
        (State::Started, _) => return Err(board.taken(card)),
        (State::Open | State::Held | State::Reverted, _) => {}
        _ => return Err(wrong_state(card)),
    }
    let blockers = view.blockers(card)?;
    if !blockers.is_empty() {
        let waits =
            some_of(blockers.iter().map(|blocker| format!("{} ({})", blocker.id, blocker.state)));
        return Err(Error::new(Code::Blocked, format!("{} waits for {waits}", card.id)).hint(
            format!(
                "finish that first, or `git board edit {} --remove-after {}`",
                card.id, blockers[0].id
            ),
        ));
    }
    let life = card
        .claim
        .as_ref()
        .filter(|_| card.state == State::Started)
        .map(|claim| claim.life.clone());
    let start = Start {
        over: card.stamp.clone(),
        life,
        lease,
        branch,
        trunk: trunk.and_then(|trunk| trunk.tip).map(sha),
    };
    let card = transaction.push(&card.id, Action::Start(start))?;
    if let Some(claim) = &card.claim {
        Outset::record(&board.repo, &board.store, &card.id, claim, trunk)?;
        board.store.save(&board.last_claim_file(), &card.id)?;
    }
    Ok(card)
}
