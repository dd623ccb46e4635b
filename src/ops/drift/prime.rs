//! What a worker needs to have in mind, in little space.

use crate::ops::WarnOnError;
use serde::Serialize;

use crate::error::{Code, Result};
use crate::model::CurrentCard;
use crate::model::rules::review::{self, Reviewed};
use crate::model::text::{brief, cut, one_line, printable, some_of};
use crate::model::{Action, Card, Method, Observation, State, summary};
use crate::ops::{Board, refusals, step};
use crate::store::Record;

/// Bytes in a brief, with room for the last line end.
const LIMIT: usize = 1990;
const NOTES: usize = 3;

#[derive(Debug, Serialize)]
pub struct Brief {
    #[serde(serialize_with = "summary::all")]
    pub cards: Vec<CurrentCard>,
    pub text: String,
}

/// Whether this worktree's files are the card's. Once it is submitted, another branch is other work.
pub(super) fn is_here(board: &Board, card: &Card) -> Result<bool> {
    let branch = card.claim.as_ref().and_then(|claim| claim.branch.as_ref());
    Ok(board.project.holds(card)
        && (card.state == State::Started || board.project.repo.head()?.branch.as_ref() == branch))
}

/// The cards that this worktree is working on, oldest first.
pub(super) fn worked_on_here(board: &Board) -> Result<Vec<Card>> {
    match board.card_or_claimed(None) {
        Ok(card) => Ok(is_here(board, &card)?.then_some(card).into_iter().collect()),
        Err(error) if error.code == Code::AmbiguousCard => Ok(board
            .claimed_here()?
            .into_iter()
            .filter(|card| card.state == State::Started)
            .collect()),
        Err(error) if matches!(error.code, Code::NoCardClaimed | Code::NoBoard | Code::Claimed) => {
            Ok(Vec::new())
        }
        Err(error) => Err(error),
    }
}

/// Cuts the longest parts first, so that each keeps its beginning.
fn fit(parts: &mut [String], mut room: usize) {
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|&n| parts[n].len());
    for (done, n) in order.into_iter().enumerate() {
        parts[n] = cut(&parts[n], (room / (parts.len() - done)).saturating_sub(1));
        room = room.saturating_sub(parts[n].len() + 1);
    }
}

/// What went wrong with a card, or changes what its worker should do. Its events come newest first.
fn setbacks(board: &Board, card: &Card, records: &[Record]) -> Result<Vec<String>> {
    let id = &card.id;
    let events = || records.iter().filter(|record| record.applied).map(|record| &record.event);
    let failed_review = match review::of_submission(card) {
        Reviewed::Failed(review) | Reviewed::Awaited(review) => Some(review),
        Reviewed::No | Reviewed::Passed(_) => None,
    };
    let review = failed_review.map(|review| {
        let text = events().find_map(|event| match &event.action {
            Action::Review { text, head, .. }
                if event.actor == review.actor && *head == review.head =>
            {
                Some(text.as_deref())
            }
            _ => None,
        });
        format!("Review failed ({}): {}", review.actor, text.flatten().unwrap_or("no comment"))
    });
    let submission = card.submission().filter(|_| card.state == State::Submitted);
    let gate = submission.and_then(|submission| submission.failed_landing.as_ref()).map(|failed| {
        format!(
            "Gate {} failed in `land`; `git board output --event {}` shows how.",
            failed.gate, failed.evidence
        )
    });
    let seen = events().find_map(|event| match &event.action {
        Action::Observe(seen) => Some(seen),
        _ => None,
    });
    let revert = seen.filter(|seen| seen.state == State::Reverted);
    let revert = revert.map(|Observation { method, commit, .. }| match method {
        Method::Rewrite => format!("Reverted: the trunk was rewritten without {}.", commit.short()),
        _ => format!("Reverted: its landed work was undone by {}.", commit.short()),
    });
    let error = events().find_map(|event| match &event.action {
        Action::Release { failed: true, reason: Some(error), .. } => {
            Some(format!("Last failed try: {error}"))
        }
        _ => None,
    });
    let attempt = card.attempt.as_ref().map(|attempt| format!("Earlier attempt: {attempt}"));
    let has_lapsed = board.project.holds(card) && card.has_lapsed(board.now());
    let lapse =
        has_lapsed.then(|| format!("Your claim has expired; `git board start {id}` renews it."));
    let parts = board
        .store
        .read(|view| refusals::only_parts(view, card))?
        .map(|hint| format!("Heading: {hint}."));
    Ok([review, gate, revert, attempt, error, lapse, parts].into_iter().flatten().collect())
}

pub fn prime(board: &Board, id: Option<&str>) -> Result<Brief> {
    let cards = match id {
        Some(id) => vec![board.card(id)?],
        None => worked_on_here(board)?,
    };
    let Some((card, others)) = cards.split_last() else {
        let text = "This project tracks work with `git board`, and this worktree holds no card.\n\
                    `git board ready` lists the free cards; `git board start ID` or `start --new TITLE` takes one.";
        let lost = board.card_or_claimed(None).err().filter(|error| error.code == Code::Claimed);
        let lost = lost.map(|error| format!("\nIts claim was lost: {}.", brief(&error.message)));
        return Ok(Brief { cards: Vec::new(), text: text.to_owned() + &lost.unwrap_or_default() });
    };
    let policy = board.project.policy().warn_on_error(board).unwrap_or_default();
    let (records, notes) = board
        .store
        .read(|view| Ok((view.events_but_notes(&card.id)?, view.latest_notes(&card.id, NOTES)?)))?;
    let labelled =
        |label, text: &str| (!text.is_empty()).then(|| format!("{label}: {}", one_line(text)));
    let standing = card.clone().at(board.project.now).state_in_words();
    let place = step::summary(&policy, card).warn_on_error(board).flatten();
    let mut parts: Vec<_> = [
        labelled(format!("Card {} ({standing})", card.id), &card.title),
        labelled("Goal".into(), &card.body),
        labelled("Scope".into(), &card.scope.join(", ")),
        labelled("Criteria".into(), &card.criteria.join("; ")),
        card.size.map(|size| format!("Size: about {size} changed lines")),
        place,
        labelled("Also held here".into(), &some_of(others.iter().map(|card| &card.id))),
    ]
    .into_iter()
    .chain(setbacks(board, card, &records)?.iter().map(|text| Some(one_line(text))))
    .chain(notes.iter().rev().map(|note| labelled("Note".into(), note)))
    .flatten()
    .map(|part| printable(&part))
    .collect();

    let knowledge =
        step::knowledge(board, &policy, card, None).warn_on_error(board).unwrap_or_default();
    let listing =
        |paths: &[&str]| format!("Also to be read for this step: {}", brief(&some_of(paths)));
    let footer = "`git board note TEXT` records progress, `check` looks for drift, `done` submits committed \
                  work, `hold REASON` sets the card aside, and `show` has all of it.";
    let reserved = if knowledge.is_empty() { 0 } else { listing(&[]).len() + 201 };
    let mut room = LIMIT - footer.len() - reserved;
    fit(&mut parts, room);
    room = room.saturating_sub(parts.iter().map(|part| part.len() + 1).sum());
    let mut left_out = Vec::new();
    for file in &knowledge {
        let part = printable(&format!("From {}:\n{}", file.path, file.text.trim()));
        match room.checked_sub(part.len() + 1) {
            Some(rest) => {
                room = rest;
                parts.push(part);
            }
            None => left_out.push(file.path.as_str()),
        }
    }
    parts.extend((!left_out.is_empty()).then(|| printable(&listing(&left_out))));
    parts.push(footer.into());
    Ok(Brief {
        cards: cards.into_iter().map(|card| card.at(board.project.now)).collect(),
        text: parts.join("\n"),
    })
}
