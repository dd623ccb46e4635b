//! Landing through pull requests.
//!
//! A card goes through the same queue as any other, so its merge is tested here first. It is held back
//! until the forge is ready for it, and then the forge merges in place of our push.

use super::merges::{Merge, goes_through_forge, pull_request};
use super::queue::{Candidate, ObstacleKind, Queue};
use super::refresh::{publish, refresh};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::forge::{Forge, MergeRequest, Merged, Status};
use crate::git::{Oid, oid};
use crate::model::rules::pull_request::may_merge;
use crate::model::rules::rework::is_sent_back;
use crate::model::{Card, ForgeReport, PullState, State};
use crate::observe::pulls as observer;
use crate::ops::pulls::{self, Round};
use crate::ops::verdict::{Judged, judge};
use crate::ops::{Board, sync};
use crate::queue::message;

/// Serves the queue. After a landing it looks again, since what was stacked on that may now follow.
pub fn serve(queue: &mut Queue<'_>) -> Result<()> {
    if for_forge(queue)?.is_empty() {
        queue.run()?;
        // The queue's own fetch may have brought such cards, or such a policy.
        queue.clear_pending();
        if for_forge(queue)?.is_empty() {
            return Ok(());
        }
    }
    refresh(queue.board)?;
    loop {
        let before = submitted(queue.board)?;
        hold_back(queue)?;
        queue.run()?;
        let after = submitted(queue.board)?;
        let has_landed = |card: &Card| {
            let done =
                |card: &Card| card.deliveries.iter().filter(|it| it.observation.is_some()).count();
            after.iter().all(|now| now.id != card.id || done(now) > done(card))
        };
        if !before.iter().any(has_landed) {
            return Ok(());
        }
        queue.clear_pending();
        if for_forge(queue)?.is_empty() {
            return Ok(());
        }
    }
}

fn submitted(board: &Board) -> Result<Vec<Card>> {
    board.store.read(|view| view.in_states(&[State::Submitted]))
}

/// A policy that cannot be read is for the queue to report.
fn for_forge(queue: &mut Queue<'_>) -> Result<Vec<Candidate>> {
    let is_for_forge =
        |board: &Board, card: &Card| goes_through_forge(board, card).unwrap_or(false);
    if !submitted(queue.board)?.iter().any(|card| is_for_forge(queue.board, card)) {
        return Ok(Vec::new());
    }
    let mut candidates = queue.candidates(&[])?;
    candidates.retain(|it| is_for_forge(queue.board, &it.card));
    Ok(candidates)
}

/// Has a round with the forge, and sets aside each card that it would not merge now.
fn hold_back(queue: &mut Queue<'_>) -> Result<()> {
    let candidates = for_forge(queue)?;
    let ids: Vec<_> = candidates.iter().map(|it| it.card.id.clone()).collect();
    let tip = queue.board.store.tip()?;
    let round = pulls::round(queue.board, &ids, queue.options.describe_report);
    for Candidate { card, is_named, .. } in &candidates {
        let card = queue.board.card(card.id.as_str())?;
        if card.state != State::Submitted {
            continue;
        }
        let checked = match &round {
            Ok(round) => check(queue.board, &card, round, *is_named),
            Err(error) => Err(unasked(&card, error)),
        };
        if let Err(error) = checked {
            let is_waiting = matches!(error.code, Code::Pending | Code::Verdict | Code::CannotTell);
            let kind = if is_waiting { ObstacleKind::Pending } else { ObstacleKind::Failed };
            queue.set_aside(&card.id, error, kind)?;
        }
    }
    if queue.board.store.tip()? != tip {
        publish(queue.board);
    }
    queue.tell();
    Ok(())
}

/// For a forge that did not say how a pull request stands. Nothing is merged unseen.
fn unasked(card: &Card, error: &Error) -> Error {
    let message = format!(
        "{} is not merged, since the base, head and merge queue of its pull request are unknown: {error}",
        card.id
    );
    Error { message, ..error.clone() }
}

fn not_yet(card: &Card, report: &ForgeReport) -> Error {
    let id = &card.id;
    let (code, hint) = match report.state {
        state if state.is_setback() => (Code::Verdict, format!("`git board prime {id}` says why")),
        PullState::Closed => (Code::Verdict, "`git board done --open-pr` opens another".into()),
        PullState::Merged => (Code::CannotTell, "git board audit --fetch --forge".into()),
        state if state.needs_person() => {
            (Code::Verdict, "mend that on the forge, and land again".into())
        }
        _ => (
            Code::Pending,
            "land again later, or keep at it with `git board land --all --wait`".into(),
        ),
    };
    Error::new(code, format!("{id} has not landed: {}", report.in_words())).hint(hint)
}

/// Ok lets the card into the queue, which finds for itself what the board has against it.
fn check(board: &mut Board, card: &Card, round: &Round, is_named: bool) -> Result<()> {
    if let Some(error) = round.failures.get(&card.id) {
        return Err(Error {
            message: format!("{} has not landed: {error}", card.id),
            ..error.clone()
        });
    }
    let Some((report, status)) = round.heard.get(&card.id) else {
        let is_unopened = pull_request(card).is_none();
        return if is_unopened { Ok(()) } else { Err(no_pull_request(card)) };
    };
    let is_mergeable = may_merge(report, status.mergeability, status.has_queue, is_named);
    let is_out_of_date = matches!(report.state, PullState::Behind | PullState::Conflict);
    if !is_mergeable && !is_out_of_date {
        return Err(not_yet(card, report));
    }
    if let Some(submission) = card.submission() {
        sync::fetch_submission(board, submission)?;
    }
    let judged = judge(board, card.clone())?;
    let Some(tree) = landable_tree(&judged) else { return Ok(()) };
    if is_mergeable && forge_would_get(board, &judged)? == Some(tree) {
        return Ok(());
    }
    if report.state == PullState::Behind && is_another_ahead(board, card)? {
        return Err(not_yet(card, report));
    }
    pulls::merge_base_in(board, card, tree)?;
    Err(not_yet(card, &ForgeReport { state: PullState::Checking, ..report.clone() }))
}

fn landable_tree(judged: &Judged) -> Option<Oid> {
    judged.merge.as_ref().filter(|_| judged.ruling.verdict.allows_landing()).map(|&(_, tree)| tree)
}

/// The tree of a plain merge. It differs from ours where the work is stacked on commits that landed in
/// another form, which the forge does not know.
fn forge_would_get(board: &Board, Judged { card, merge, .. }: &Judged) -> Result<Option<Oid>> {
    let Some((work, tree)) = merge else { return Ok(None) };
    if work.base == work.floor {
        return Ok(Some(*tree));
    }
    let tip = board.project.require_target_tip(card.present_target())?;
    Ok(board.project.repo.merge_tree(tip, oid(&work.head), None)?.ok())
}

/// Each landing puts all the others behind again, so only one at a time is brought up to date.
fn is_another_ahead(board: &Board, card: &Card) -> Result<bool> {
    let tip = board.project.require_target_tip(card.present_target())?;
    for other in submitted(board)? {
        let Some(submission) = other.submission().filter(|_| other.id != card.id) else { continue };
        let is_on_its_way = || match submission.report().map(|report| report.state) {
            None | Some(PullState::Checking) => !is_sent_back(&other),
            Some(PullState::Ready) => {
                judge(board, other.clone()).is_ok_and(|it| it.ruling.verdict.allows_landing())
            }
            Some(_) => false,
        };
        if submission.fetched
            && submission.stuck.is_none()
            && other.present_target() == card.present_target()
            && board.project.repo.reaches(oid(&submission.head), tip).unwrap_or(false)
            && is_on_its_way()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn no_pull_request(card: &Card) -> Error {
    let id = &card.id;
    match pull_request(card) {
        Some(number) => {
            Error::new(Code::CannotTell, format!("the forge knows no pull request {number}"))
                .hint(format!("git board done {id} --pr NUMBER"))
        }
        None => Error::new(Code::Pending, format!("{id} has no pull request yet"))
            .hint(format!("git board done {id} --open-pr")),
    }
}

/// Has the forge merge the card's pull request. Its gates took time, so the forge is first asked once
/// more for the base, the head, the checks and the reviews.
pub fn merge(board: &mut Board, Merge { candidate, work, parent, .. }: &Merge) -> Result<()> {
    let card = board.card(candidate.card.id.as_str())?;
    if pull_request(&card).is_none() {
        return Err(no_pull_request(&card));
    }
    let forge = Forge::of(&board.project)?;
    let heard =
        observer::listen(&board.project, &mut board.store, &forge, std::slice::from_ref(&card));
    let mut heard = heard.map_err(|error| unasked(&card, &error))?;
    let (report, status) = heard.cards.remove(&card.id).ok_or_else(|| no_pull_request(&card))?;
    let card = board.card(card.id.as_str())?;
    let Status { request, mergeability, has_queue, .. } = &status;
    if report.state == PullState::Merged {
        return Ok(());
    }
    if request.head != work.head
        || !may_merge(&report, *mergeability, *has_queue, candidate.is_named)
    {
        return Err(not_yet(&card, &report));
    }
    let judged = judge(board, card.clone())?;
    if !judged.ruling.verdict.allows_landing() {
        return Err(super::refusals::by_verdict(&card, &judged.ruling));
    }
    let hidden: Vec<_> = work.base.iter().map(oid).chain([*parent]).collect();
    let credits = board.project.repo.credits(oid(&work.head), &hidden)?;
    let message = message::of(&card, &work.head, &credits, candidate.squash);
    let message = &env::masker().mask_str(&message);
    let merged = forge.merge(&MergeRequest { status: &status, squash: candidate.squash, message });
    let number = report.number;
    let merged = merged.map_err(|error| {
        let what = if error.code == Code::Remote { "did not merge" } else { "may not have merged" };
        Error { message: format!("the forge {what} pull request {number}: {error}"), ..error }
    })?;
    if merged == Merged::Yes {
        return Ok(());
    }
    let report = ForgeReport { state: PullState::Queued, ..report };
    observer::record(&board.project, &mut board.store, &card, &report)?;
    Err(not_yet(&card, &report))
}

/// What a failure of [`merge`] means for the card. None if it is a failure of the queue.
pub fn obstacle_kind(error: &Error) -> Option<ObstacleKind> {
    match error.code {
        Code::Pending | Code::Verdict | Code::CannotTell => Some(ObstacleKind::Pending),
        Code::Remote => Some(ObstacleKind::Failed),
        _ => None,
    }
}
