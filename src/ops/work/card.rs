//! Taking a card for a slot.

use super::attempt::{Attempt, End, STOPPED};
use super::context::{Context, LEASE, Message, Outcome};
use super::log::Log;
use super::slot::Slot;
use super::{leftovers, survey};
use crate::error::{Code, Result};
use crate::evidence::was_interrupted;
use crate::model::{Card, State};
use crate::ops::start::{self, Target};
use crate::ops::{Board, state, sync};

/// A card that has come back this often in one run is going round in circles, though it has tries left.
const MOST_TAKES: usize = 8;

/// Goes on with the card that the slot has, or else with `may_claim` takes the next.
pub fn work(context: &Context<'_>, slot: &Slot, may_claim: bool) -> Result<Outcome> {
    slot.prepare(context)?;
    let claimed = slot.with_board(context, |board| {
        let taken = match left_here(board)? {
            Some(card) => Some((card, false)),
            None if may_claim => claim(context, board)?.map(|card| (card, true)),
            None => return Ok(Err(Outcome::Other)),
        };
        let Some((card, is_new)) = taken else { return Ok(Err(Outcome::NothingReady)) };
        Ok(Ok((Attempt::new(context, slot, board, card)?, is_new)))
    })?;
    let (mut attempt, is_new) = match claimed {
        Ok(claimed) => claimed,
        Err(outcome) => return Ok(outcome),
    };
    let Card { id, title, claim, .. } = attempt.claimed.clone();
    context.say(format!("{} took {id} {title}", slot.actor));
    let worktree = claim.and_then(|claim| claim.worktree);
    context.send(Message::Claimed { slot: slot.index, card: id.clone(), title, worktree });

    if context.update_history(&id, |history| history.takes += 1).takes > MOST_TAKES {
        let question =
            format!("Agents have taken it {MOST_TAKES} times, to no end. What is it lacking?");
        return attempt.finish(End::Asks(question));
    }
    match attempt.ready_worktree(is_new).and_then(|()| attempt.run_to_end()) {
        Ok(end) => attempt.finish(end),
        Err(_) if was_interrupted() => attempt.finish(End::Released(STOPPED, Outcome::Other)),
        Err(_) if slot.worktree().is_none() => {
            attempt.finish(End::Failed("the agent destroyed its worktree".into()))
        }
        Err(error) => {
            attempt.log.remark(&error.message);
            let may_be_the_cards =
                !matches!(error.code, Code::Agent | Code::Setup | Code::Remote | Code::Busy);
            let errors =
                context.update_history(&id, |it| it.errors += usize::from(may_be_the_cards));
            let end = if may_be_the_cards && errors.errors > 1 {
                End::Asks(format!(
                    "The runner cannot go on with it. `{}` says why.",
                    attempt.log.name()
                ))
            } else {
                End::Released("the runner could not go on", Outcome::Other)
            };
            attempt.finish(end)?;
            Err(error)
        }
    }
}

/// Gives back the card that a killed runner left in a slot which this one does not use.
pub fn abandon(context: &Context<'_>, slot: &Slot) -> Result<()> {
    let left = slot.with_board(context, |board| {
        started_here(board)?.map(|card| Attempt::new(context, slot, board, card)).transpose()
    })?;
    let Some(attempt) = left else { return Ok(()) };
    attempt.finish(End::Released(STOPPED, Outcome::Other)).map(drop)
}

fn started_here(board: &Board) -> Result<Option<Card>> {
    Ok(board.claimed_here()?.into_iter().find(|card| card.state == State::Started))
}

/// The card that a killed runner, or a job that failed, was working on in this slot.
fn left_here(board: &mut Board) -> Result<Option<Card>> {
    let Some(card) = started_here(board)? else { return Ok(None) };
    let repo = &board.project.repo;
    let branch = card.claim.as_ref().and_then(|claim| claim.branch.as_ref());
    if repo.head()?.branch.as_ref() == branch || repo.is_mid_sequence() {
        return Ok(Some(card));
    }
    // The kill came before its branch was checked out.
    state::release(board, Some(card.id.as_str()), Some(STOPPED), false).map(|_| None)
}

fn claim(context: &Context<'_>, board: &mut Board) -> Result<Option<Card>> {
    if board.project.repo.head()?.branch.is_some() {
        match board.project.last_card() {
            Some(id) => leftovers::clear(board, &id, &mut Log::new(&board.project.local, &id)?)?,
            None => board.project.repo.detach()?,
        }
    }
    let (filter, skips) = survey::wanted(context.options);
    let options = start::Options {
        lease: LEASE,
        own_branch: true,
        skips,
        fetch: false,
        ..Default::default()
    };
    match start::start(board, &Target::Next(filter), options) {
        Ok(started) => Ok(Some(started.card.into_stored())),
        Err(error) => match error.code {
            Code::NothingReady | Code::NothingLeft | Code::Busy | Code::StaleBase => Ok(None),
            _ if hold_cards_without_a_target(context, board)? => Ok(None),
            _ => Err(error),
        },
    }
}

/// Puts before a person the ready cards whose target branch does not exist. Returns whether there were any.
fn hold_cards_without_a_target(context: &Context<'_>, board: &mut Board) -> Result<bool> {
    sync::fetch_in_passing(board)?;
    let (filter, skips) = survey::wanted(context.options);
    let ready = board.store.read(|view| view.ready_stored(&filter, 0..1000, board.now()))?;
    let mut has_any = false;
    for card in ready.iter().filter(|card| !skips(card)) {
        if let Some(target) = &card.target
            && board.project.target(Some(target))?.tip.is_none()
        {
            let question = format!(
                "Its target, {target}, does not exist. Make that branch, or name another with `edit --target`."
            );
            state::ask(board, Some(card.id.as_str()), &question)?;
            context.say(format!("{} needs a person: {question}", card.id));
            has_any = true;
        }
    }
    Ok(has_any)
}
