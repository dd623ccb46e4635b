//! Recording a review.

use super::Board;
use crate::attribution::has_contributed;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::oid;
use crate::model::{Action, Card, CurrentCard, Fingerprint, Sha, State, Submission, limits};

/// Records a review of the submitted change. `reviewed` is the head that the reviewer read, if they say.
pub fn review(
    board: &mut Board,
    id: &str,
    passed: bool,
    text: Option<&str>,
    reviewed: Option<&str>,
) -> Result<CurrentCard> {
    let text = text.map(|text| limits::text("comment", text)).transpose()?;
    let card = board.card_or_claimed(Some(id))?;
    let Some(Submission { head, print, .. }) = card.submission().cloned() else {
        let message = format!("{} has nothing to review: it is {}", card.id, card.state_in_words());
        return Err(Error::new(Code::WrongState, message)
            .hint("its worker submits it with `git board done`"));
    };
    let project = &board.project;
    let actor = project.actor();
    if card.is_worked_by(&actor)
        || board.store.read(|view| has_contributed(project, view, &card, &actor))?
    {
        return Err(Error::new(
            Code::OwnReview,
            format!("{actor} worked on {} and cannot review it", card.id),
        )
        .hint("ask somebody else; reviewers who share a git identity set GIT_BOARD_ACTOR"));
    }
    if let Some(named) = reviewed
        && !makes_change(board, &card, named, print)?
    {
        return Err(Error::new(
            Code::StaleHead,
            format!("{named} is not the submitted head, {}", head.short()),
        )
        .hint(format!("review {} instead", head.short())));
    }
    if passed && reviewed.is_none() && card.state == State::Submitted {
        refuse_if_absent(board, &head)?;
    }
    board.append(&card, Action::Review { head, print: Some(print), passed, text })?;
    // A pass may be all that landed work lacked.
    board.catch_up();
    Ok(board.card(card.id.as_str())?.at(board.now()))
}

/// Nobody can have read, here, a submission that this clone lacks.
pub fn refuse_if_absent(board: &Board, head: &Sha) -> Result<()> {
    if none_if_unknown(board.project.repo.commit(oid(head)))?.is_some() {
        return Ok(());
    }
    let message = format!("the submitted head, {}, is not in this clone", head.short());
    Err(Error::new(Code::CannotTell, message).hint(
        "`git fetch` brings it once it is pushed; if you read it elsewhere, name it with --head",
    ))
}

/// Whether `revision` is a head that was submitted for the card, and makes the change `print`.
fn makes_change(board: &Board, card: &Card, revision: &str, print: Fingerprint) -> Result<bool> {
    let resolved = board.project.repo.resolve(revision);
    let records = board.store.read(|view| view.events_but_notes(&card.id))?;
    let mut works = records.iter().filter_map(|record| record.event.action.work());
    Ok(works.any(|work| {
        let is_prefix = revision.len() >= 7 && work.head.as_str().starts_with(revision);
        work.print == print && (is_prefix || resolved == Some(oid(&work.head)))
    }))
}
