//! Submitting a card's work. Only the audit makes a card `done`.

use super::state::wrong_state;
use super::{Board, audit, start};
use crate::audit::{Trunk, pin};
use crate::error::{Code, Error, Result};
use crate::model::text::some_of;
use crate::model::{Action, Card, State, Submit, Work};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Revisions or ranges that name the card's commits.
    pub commits: Vec<String>,
    pub pr: Option<u64>,
}

#[derive(Debug)]
pub struct Submitted {
    pub card: Card,
    /// The trunk's name, as people write it.
    pub trunk: String,
    /// The work is on the local trunk, which has not been pushed.
    pub unpushed: bool,
}

pub fn done(board: &Board, id: Option<&str>, options: &Options) -> Result<Submitted> {
    let mut card = board.card_or_held(id)?;
    let trunk = board.trunk()?.ok_or_else(Trunk::missing)?;
    if card.state != State::Done {
        let work = find_work(board, &trunk, &card, options)?;
        submit(board, &trunk, &card, work, options)?;
        board.catch_up();
        card = board.card(card.id.as_str())?;
    }
    let unpushed = !audit::unpushed(board, &trunk, std::slice::from_ref(&card))?.is_empty();
    Ok(Submitted { card, trunk: trunk.name(), unpushed })
}

fn find_work(board: &Board, trunk: &Trunk, card: &Card, options: &Options) -> Result<Work> {
    let is_told = !options.commits.is_empty();
    let landed = card.subject().filter(|_| card.state == State::Landed && !is_told);
    let landed =
        landed.map(|subject| board.store.read(|view| view.work(subject))).transpose()?.flatten();
    match (card.clone().at(board.now).state, &landed) {
        _ if board.holds(card) => {}
        (_, Some(landed)) => return Ok(landed.clone()),
        (State::Open | State::Held | State::Landed, _) if is_told => {}
        (State::Started | State::Submitted, _) => return Err(board.taken(card)),
        _ => return Err(wrong_state(card)),
    }
    let changed = board.repo.status()?.changed;
    if !changed.is_empty() {
        return Err(Error::new(
            Code::Uncommitted,
            format!("uncommitted changes to {}", some_of(changed)),
        )
        .hint("commit or stash them, then run `git board done` again"));
    }
    let found = board.store.read(|view| {
        board.with_audit(trunk, |audit| match is_told {
            true => audit.finder(view).told(card, &options.commits),
            false => audit.finder(view).work(card),
        })
    });
    found.or_else(|error| landed.ok_or(error))
}

fn submit(board: &Board, trunk: &Trunk, seen: &Card, work: Work, options: &Options) -> Result<()> {
    let last = seen.submission.as_ref();
    let pr = options.pr.or(last.and_then(|last| last.pr));
    if seen.state == State::Submitted
        && last.is_some_and(|last| {
            last.head == work.head
                && last.pr == pr
                && !last.outdated
                && last.commits == work.commits.len()
        })
    {
        return Ok(());
    }
    pin(&board.repo, &board.store, &seen.id, &work.head)?;
    board.write(|transaction| {
        let claim = match &seen.claim {
            Some(_) if board.holds(seen) || seen.state == State::Landed => seen.claim.clone(),
            _ => {
                let card = transaction.view()?.resolve(seen.id.as_str())?;
                start::claim(board, transaction, Some(trunk), &card, start::DEFAULT_LEASE)?.claim
            }
        };
        let claim = claim.ok_or_else(|| wrong_state(seen))?.id;
        transaction
            .push(
                &seen.id,
                Action::Submit(Submit { claim, follows: None, work: Box::new(work.clone()), pr }),
            )
            .map(drop)
    })
}
