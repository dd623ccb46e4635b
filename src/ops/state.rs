//! Setting a card aside and taking it up again: `hold`, `ask`, `answer`, `release`, `drop` and
//! `reopen`.

use super::note::text_for;
use super::run::{self, RunTarget};
use super::verdict::red_run;
use super::{Board, WarnOnError, refusals, setback, sync};
use crate::attribution::is_claim;
use crate::error::{Code, Error, Result};
use crate::evidence::{Echo, runs_on};
use crate::git::{oid, sha};
use crate::model::rules::{readiness, rework, state};
use crate::model::{Action, Awaits, Card, CardId, CurrentCard, EventId, Stage, State, limits};
use crate::observe::branches;

/// With `force`, even a card that another worktree has claimed.
pub fn hold(board: &mut Board, id: Option<&str>, reason: &str, force: bool) -> Result<CurrentCard> {
    Ok(hold_all(board, id.map(str::to_owned).as_slice(), reason, force)?.remove(0))
}

/// Holds every card or none. With no `ids`, the one that is claimed here.
pub fn hold_all(
    board: &mut Board,
    ids: &[String],
    reason: &str,
    force: bool,
) -> Result<Vec<CurrentCard>> {
    let reason = text_for(board, ids.first().map(String::as_str), "reason", reason)?;
    change_all(board, ids, force, |over| Action::Hold {
        over,
        reason: reason.clone(),
        question: false,
    })
}

/// Holds a card until somebody answers. It costs no try.
pub fn ask(board: &mut Board, id: Option<&str>, question: &str) -> Result<CurrentCard> {
    let mut reason = text_for(board, id, "question", question)?;
    let card = board.card_or_claimed(id)?;
    if let (Some(Awaits::Answer), Some(earlier)) = (card.awaits, &card.reason) {
        reason = limits::text("question", &format!("{earlier}\n{reason}"))?;
    }
    change(board, id, false, |over| Action::Hold { over, reason: reason.clone(), question: true })
}

/// As [`ask`], for the runner, whose slot may be gone.
pub(super) fn hold_for_runner(
    board: &mut Board,
    id: &CardId,
    question: &str,
) -> Result<CurrentCard> {
    let hold = |over| Action::Hold { over, reason: question.to_owned(), question: true };
    change(board, Some(id.as_str()), true, hold)
}

/// Hands a held card out again, with the answer in its brief.
/// `asked_by` is the event whose question was read, if the caller knows it.
pub fn answer(
    board: &mut Board,
    id: &str,
    asked_by: Option<&str>,
    answer: &str,
) -> Result<CurrentCard> {
    board.refuse_in_slot("answer a question")?;
    let answer = limits::text("answer", answer)?;
    sync::fetch_in_passing(board)?;
    let card = board.card(id)?;
    if card.state != State::Held {
        let message = format!("{} has no question: it is {}", card.id, card.state_in_words());
        return Err(Error::new(Code::WrongState, message)
            .hint(format!("`git board note {} TEXT` tells its worker something", card.id)));
    }
    if asked_by.is_some_and(|event| event != card.stamp.as_str()) {
        let message = format!("{} has another question now than the one that you read", card.id);
        return Err(Error::new(Code::Conflict, message).hint("read that, and answer again"));
    }
    let reason = Some(answer);
    let over = card.stamp.clone();
    board.append(
        &card,
        Action::Release { over, reason, failed: false, red_trunk: false, answer: true },
    )
}

/// Ends the lease of a submitted card, so that any worker may take it as soon as it is sent back.
/// The submission stands. A card in any other state is left as it is.
pub fn hand_over(board: &mut Board, id: Option<&str>) -> Result<CurrentCard> {
    let card = board.card_or_last(id)?;
    let Some(claim) = card.claim.as_ref().filter(|_| card.state == State::Submitted) else {
        return Ok(card.at(board.now()));
    };
    if !board.project.has_claimed(&card) && claim.actor != board.project.actor() {
        return Err(refusals::claimed(&board.project, &card));
    }
    // An event that named this worktree would be a sign of life.
    let author = board.project.observer()?;
    let action = Action::end_lease(claim.id.clone());
    let card =
        board.write_as(&author, |_, transaction| transaction.push(&card.id, action.clone()))?;
    Ok(card.at(board.now()))
}

pub fn release(
    board: &mut Board,
    id: Option<&str>,
    reason: Option<&str>,
    force: bool,
) -> Result<CurrentCard> {
    let reason = reason.map(|reason| limits::text("reason", reason)).transpose()?;
    let card = board.card_or_claimed(id)?;
    if card.awaits == Some(Awaits::Answer) && !force {
        return Err(refusals::unanswered(&card));
    }
    // Otherwise the runner would give it the same card for ever.
    if board.is_for_agent_in_slot() {
        return fail(board, id, reason.as_deref().unwrap_or("its agent gave it back"), force);
    }
    change(board, id, force, |over| Action::release(over, reason.clone()))
}

/// Gives a card back after a failed try. A card that is held, or whose work has landed, is left as
/// it is. The try does not count if the trunk is red.
pub fn fail(board: &mut Board, id: Option<&str>, error: &str, force: bool) -> Result<CurrentCard> {
    let error = limits::text("error", error)?;
    sync::fetch_in_passing(board)?;
    // A worker that has just held its card does not mean one that it submitted earlier.
    let last = board.last_card()?.filter(|last| id.is_none() && last.state == State::Held);
    let has_started = board.claimed_here()?.iter().any(|card| card.state == State::Started);
    let card = last.filter(|_| !has_started).map_or_else(|| board.card_or_last(id), Ok)?;
    if matches!(card.state, State::Done | State::Landed | State::Held) {
        return Ok(card.at(board.now()));
    }
    let red_trunk = is_trunk_at_fault(board, &card).warn_on_error(board).unwrap_or(false);
    // Being sent back has counted already.
    let failed = !red_trunk && !rework::is_sent_back(&card);
    change(board, Some(card.id.as_str()), force, |over| Action::Release {
        over,
        reason: Some(error.clone()),
        failed,
        red_trunk,
        answer: false,
    })
}

/// Whether the trunk is red, or was when the claim began. If the claim's last run is a gate that
/// failed, and nobody has run that on the trunk, this does.
fn is_trunk_at_fault(board: &mut Board, card: &Card) -> Result<bool> {
    let (Some(claim), Ok(policy)) = (&card.claim, board.project.policy()) else { return Ok(false) };
    let Some(tip) = board.project.target(card.target.as_deref())?.tip else { return Ok(false) };
    let repo = board.project.repo.clone();
    let began_on = claim.trunk.as_ref().map(oid).filter(|&commit| repo.commit(commit).is_ok());
    for commit in [tip].into_iter().chain(began_on.filter(|_| card.target.is_none())) {
        if red_run(board, commit)?.is_some() {
            return Ok(true);
        }
    }
    let records = board.store.read(|view| view.events_but_notes(&card.id))?;
    let mut of_claim = records.iter().take_while(|record| !is_claim(record));
    let last_run = of_claim.find_map(|record| match &record.event.action {
        Action::Evidence(run) if run.judges_its_tree() => Some(run),
        _ => None,
    });
    let failed = last_run.filter(|run| !run.passed && run.stage == Stage::Work);
    let Some((name, gate)) = failed.and_then(|run| policy.gate(run.gate.as_ref()?).ok()) else {
        return Ok(false);
    };
    let tree = sha(repo.commit(tip)?.tree);
    let runs = board.store.read(|view| runs_on(&repo, view, &tree, &[]))?;
    let is_green = runs.latest(name, gate).is_some_and(|run| run.evidence.passed);
    if is_green || card.target.is_some() || !board.project.has_claimed(card) {
        return Ok(false);
    }
    let target = RunTarget::Gates { name: Some(name.to_owned()), on_trunk: true };
    run::run(board, None, &target, Echo::SILENT)?;
    Ok(red_run(board, tip)?.is_some())
}

/// Drops every card or none. With no `ids`, the one that is claimed here.
pub fn drop_all(
    board: &mut Board,
    ids: &[String],
    reason: &str,
    force: bool,
) -> Result<Vec<CurrentCard>> {
    board.refuse_in_slot("drop a card")?;
    let reason = text_for(board, ids.first().map(String::as_str), "reason", reason)?;
    let cards =
        change_all(board, ids, force, |over| Action::Drop { over, reason: reason.clone() })?;
    for card in cards.iter().filter(|card| card.attempt.is_some()) {
        setback::send_back_stacked_on(board, card).warn_on_error(board);
    }
    Ok(cards)
}

pub fn reopen(board: &mut Board, id: Option<&str>, reason: Option<&str>) -> Result<CurrentCard> {
    board.refuse_in_slot("reopen a card")?;
    let reason = reason.map(|reason| limits::text("reason", reason)).transpose()?;
    let card = board.card_or_claimed(id)?;
    if state::at(&card, board.now()) == State::Open && readiness::is_exhausted(&card) {
        // No version applies a `reopen` to an open card, so it is held first.
        let card = board.write(|project, transaction| {
            branches::record_attempt(project, transaction, &card)?;
            let hold = Action::Hold {
                over: card.stamp.clone(),
                reason: "out of tries".into(),
                question: false,
            };
            let over = transaction.push(&card.id, hold)?.stamp;
            transaction.push(&card.id, Action::Reopen { over, reason: reason.clone() })
        })?;
        return Ok(card.at(board.now()));
    }
    change(board, id, true, |over| Action::Reopen { over, reason: reason.clone() })
}

/// Appends the event that `action` makes from the card's stamp, which ends any claim.
fn change(
    board: &mut Board,
    id: Option<&str>,
    force: bool,
    action: impl Fn(EventId) -> Action,
) -> Result<CurrentCard> {
    Ok(change_all(board, id.map(str::to_owned).as_slice(), force, action)?.remove(0))
}

/// As [`change`], for several cards in one transaction.
fn change_all(
    board: &mut Board,
    ids: &[String],
    force: bool,
    action: impl Fn(EventId) -> Action,
) -> Result<Vec<CurrentCard>> {
    let seen = board.cards_or_claimed(ids)?;
    for card in &seen {
        let is_live = matches!(state::at(card, board.now()), State::Started | State::Submitted);
        if is_live && !force && !board.project.has_claimed(card) {
            return Err(refusals::claimed(&board.project, card).hint("--force takes it from them"));
        }
    }
    let cards = board.write(|project, transaction| {
        let change_one = |card: &Card| {
            branches::record_attempt(project, transaction, card)?;
            let pushed = transaction.push(&card.id, action(card.stamp.clone()));
            pushed.map_err(|error| match refusals::next_step(card) {
                Some(hint) if error.code == Code::WrongState => error.hint(hint),
                _ => error,
            })
        };
        seen.iter().map(change_one).collect::<Result<Vec<_>>>()
    })?;
    // The runner needs a held card's baseline, to record what its agent leaves afterwards.
    for card in cards.iter().filter(|card| card.state != State::Held) {
        board.project.local.claim_baseline(&card.id).remove();
    }
    Ok(cards.into_iter().map(|card| card.at(board.now())).collect())
}
