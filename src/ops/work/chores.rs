//! The runner's jobs that need no slot of their own.

use super::context::{Context, Message, Outcome};
use super::slot::Slot;
use crate::error::{Code, Result};
use crate::evidence::Echo;
use crate::git::{Network, oid};
use crate::model::rules::review::{self, Reviewed};
use crate::model::text::some_of;
use crate::model::{Action, Card, CardId, RepoPath, State, Submission};
use crate::ops::gates::Gates;
use crate::ops::land::{self, NotLanded, Wanted};
use crate::ops::lookup::{BRANCH_PREFIX, card_of_branch};
use crate::ops::verdict::{judge, red_run};
use crate::ops::{Board, Notice, WarnOnError, next, setback, sync};

/// Lands these cards, and sees that each one that cannot has a next owner.
pub fn land(context: &Context<'_>, mut cards: Vec<CardId>) -> Result<Outcome> {
    let tell = |notice| context.send(Message::Notice(notice));
    let options = land::Options {
        squash: context.options.squash,
        echo: Echo::SILENT,
        tell: &tell,
        describe_report: context.options.describe_report,
    };
    context.at_home(&context.user, |board| {
        hold_back_self_judged(board, &mut cards)?;
        if cards.is_empty() {
            return Ok(Outcome::Other);
        }
        let landings = land::land(board, &Wanted::Chosen(cards), options)?;
        for NotLanded { card, error } in landings.refused {
            if error.code == Code::Pending {
                continue;
            }
            if !is_waiting_for_others(board, &card)? && error.code != Code::CannotTell {
                let reason = format!("it cannot land; `git board land {}` says why", card.id);
                set_stuck(board, &card, &reason)?;
            }
            board.notify(Notice::Warning(error));
        }
        landings.error.map_or(Ok(Outcome::Landed(landings.cards.len())), Err)
    })
}

/// Leaves out the cards that no review has passed and that change their own gate, which then says
/// nothing of them. They need a person.
fn hold_back_self_judged(board: &mut Board, cards: &mut Vec<CardId>) -> Result<()> {
    let policy = board.project.policy()?;
    for id in std::mem::take(cards) {
        let card = board.card(id.as_str())?;
        let touched =
            card.submission().and_then(|it| it.proof.as_ref()).map(|proof| &proof.touched);
        let is_judge = |path: &&RepoPath| policy.gates().any(|(_, gate)| gate.is_judged_by(path));
        let judges: Vec<_> = touched.into_iter().flatten().filter(is_judge).collect();
        if judges.is_empty() || matches!(review::of_submission(&card), Reviewed::Passed(_)) {
            cards.push(id);
        } else {
            let reason =
                format!("it changes its own gate, in {}, so it needs a review", some_of(judges));
            board.notify(Notice::Info(format!("{id} needs a person: {reason}")));
            set_stuck(board, &card, &reason)?;
        }
    }
    Ok(())
}

/// Whether the card has a next owner already, or waits only for other work or for a green trunk.
fn is_waiting_for_others(board: &Board, card: &Card) -> Result<bool> {
    if card.state != State::Submitted || next::next(board, card, false, None).concern.is_some() {
        return Ok(true);
    }
    let tip = board.project.target(card.present_target())?.tip;
    let is_red = tip.map(|tip| red_run(board, tip)).transpose()?.flatten().is_some();
    let Ok(judged) = judge(board, card.clone()) else { return Ok(is_red) };
    let is_card = |name: &String| board.card(name).is_ok_and(|other| !other.state.is_finished());
    let waits = &judged.facts.waits_for;
    Ok(is_red || !waits.is_empty() && waits.iter().all(is_card))
}

/// Puts a submitted card in front of a person.
pub fn set_stuck(board: &mut Board, card: &Card, reason: &str) -> Result<()> {
    let is_news = |submission: &&Submission| submission.stuck.as_deref() != Some(reason);
    let Some(submission) = card.submission().filter(is_news) else { return Ok(()) };
    let stuck = Action::Stuck { submission: submission.id.clone(), reason: reason.to_owned() };
    setback::record(board, card, &stuck)
}

/// Renews the claims of `busy` slots, and exchanges events and the trunk with the remote.
pub fn sync(context: &Context<'_>, busy: &[&Slot]) -> Result<Outcome> {
    for slot in busy {
        // Every write renews the claims that are due. A slot that cannot be opened is its own job's concern.
        let _ =
            slot.with_board(context, |board| Ok(board.write(|_, _| Ok(())).warn_on_error(board)));
    }
    context.at_home(&context.user, |board| {
        if board.online_link()?.is_some() {
            sync::exchange_in_passing(board).warn_on_error(board);
        } else if !board.is_offline() {
            let trunk = board.project.require_trunk()?;
            sync::fetch_trunk(board, &trunk, Network::within(sync::NETWORK_LIMIT))
                .warn_on_error(board);
        }
        super::branch::push_again(context, board).warn_on_error(board);
        delete_landed_branches(board).warn_on_error(board);
        Ok(Outcome::Other)
    })
}

/// Runs the gate that fails on the trunk again, in case the cause was outside the repository.
pub fn test_trunk(context: &Context<'_>) -> Result<Outcome> {
    context.at_home(&context.user, |board| {
        let tip = board.project.require_trunk_tip()?;
        let Some(red) = red_run(board, tip)? else { return Ok(Outcome::Other) };
        let policy = board.project.policy()?;
        let gate = policy.gate(red.evidence.name())?;
        let mut gates =
            Gates { board, policy: &policy, card: None, blame: None, echo: Echo::SILENT };
        gates.run_on_trunk(tip, gate).map(|_| Outcome::Other)
    })
}

/// Deletes the local branches of cards that are done, if they are still what was submitted, or if the
/// trunk has all their commits, as after a try that left no work.
fn delete_landed_branches(board: &Board) -> Result<()> {
    let repo = &board.project.repo;
    let trunk = board.project.require_trunk_tip()?;
    let mut landed = Vec::new();
    for (name, tip) in repo.list_refs(&format!("refs/heads/{BRANCH_PREFIX}"))? {
        let branch = name.trim_start_matches("refs/heads/");
        if let Some(card) = card_of_branch(branch).and_then(|id| board.card(id).ok())
            && card.state == State::Done
            && (card.submissions().any(|submission| oid(&submission.head) == tip)
                || repo.reaches(trunk, tip).unwrap_or(false))
        {
            landed.push(branch.to_owned());
        }
    }
    if !landed.is_empty() {
        let _lock = board.project.local.network_lock()?;
        repo.delete_branches(&landed);
    }
    Ok(())
}
