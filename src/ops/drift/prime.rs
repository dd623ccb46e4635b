//! The brief that `prime` prints: what a worker needs to know about its card, in under 2000 bytes.

use serde::Serialize;

use crate::error::{Code, Result};
use crate::model::CurrentCard;
use crate::model::policy::Policy;
use crate::model::rules::review::{self, Reviewed};
use crate::model::text::{BRIEF_BYTES, brief, cut, one_line, printable, some_of};
use crate::model::{Action, Card, Method, Observation, State, summary};
use crate::ops::WarnOnError;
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

/// Whether this worktree's files are the card's. Once it is submitted, another branch is other
/// work.
pub(super) fn is_here(board: &Board, card: &Card) -> Result<bool> {
    let branch = card.claim.as_ref().and_then(|claim| claim.branch.as_ref());
    Ok(board.project.has_claimed(card)
        && (card.state == State::Started || board.project.repo.head()?.branch.as_ref() == branch))
}

/// The cards that this worktree is working on, oldest first.
pub(super) fn worked_on_here(board: &Board) -> Result<Vec<Card>> {
    match board.card_or_claimed(None) {
        Ok(card) => Ok(if is_here(board, &card)? { vec![card] } else { Vec::new() }),
        Err(error) if error.code == Code::AmbiguousCard => {
            let mut cards = board.claimed_here()?;
            cards.retain(|card| card.state == State::Started);
            Ok(cards)
        }
        Err(error) if matches!(error.code, Code::NoCardClaimed | Code::NoBoard | Code::Claimed) => {
            Ok(Vec::new())
        }
        Err(error) => Err(error),
    }
}

/// Cuts `parts` so that they fit in `room` bytes, each with a line end. Every part gets an equal
/// share, and what a short one leaves over goes to the longer ones.
fn fit(parts: &mut [String], mut room: usize) {
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|&n| parts[n].len());
    for (done, n) in order.into_iter().enumerate() {
        parts[n] = cut(&parts[n], (room / (parts.len() - done)).saturating_sub(1));
        room = room.saturating_sub(parts[n].len() + 1);
    }
}

/// What went wrong with a card, or changes what its worker should do. Its events come newest first.
fn problems(board: &Board, card: &Card, records: &[Record]) -> Result<Vec<String>> {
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
    let conflict = submission.and_then(|submission| submission.conflict.as_ref()).map(|conflict| {
        format!("It conflicts with the trunk in {}; merge that in.", some_of(&conflict.paths))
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
    let has_lapsed = board.project.has_claimed(card) && card.has_lapsed(board.now());
    let lapse =
        has_lapsed.then(|| format!("Your claim has expired; `git board start {id}` renews it."));
    let parts = board
        .store
        .read(|view| refusals::only_parts(view, card))?
        .map(|hint| format!("Heading: {hint}."));
    Ok([review, conflict, gate, revert, attempt, error, lapse, parts]
        .into_iter()
        .flatten()
        .collect())
}

pub fn prime(board: &Board, id: Option<&str>) -> Result<Brief> {
    let cards = match id {
        Some(id) => vec![board.card(id)?],
        None => worked_on_here(board)?,
    };
    let Some((card, others)) = cards.split_last() else {
        return Ok(Brief { cards: Vec::new(), text: without_a_card(board) });
    };
    let policy = board.project.policy().warn_on_error(board).unwrap_or_default();
    let lines = describe(board, &policy, card, others)?;
    let knowledge =
        step::knowledge(board, &policy, card, None).warn_on_error(board).unwrap_or_default();
    let cards = cards.into_iter().map(|card| card.at(board.project.now)).collect();
    Ok(Brief { cards, text: lay_out(lines, &knowledge) })
}

fn without_a_card(board: &Board) -> String {
    let text = "This project tracks work with `git board`, and this worktree has claimed no card.\n\
                `git board ready` lists the free cards; \
                `git board start ID` or `start --new TITLE` takes one.";
    match board.card_or_claimed(None) {
        Err(error) if error.code == Code::Claimed => {
            format!("{text}\nIts claim was lost: {}.", brief(&error.message))
        }
        _ => text.to_owned(),
    }
}

/// The brief's lines about the card, at their full length. `others` are also claimed here.
fn describe(board: &Board, policy: &Policy, card: &Card, others: &[Card]) -> Result<Vec<String>> {
    let (records, notes) = board
        .store
        .read(|view| Ok((view.events_but_notes(&card.id)?, view.latest_notes(&card.id, NOTES)?)))?;
    let labelled = |label: &str, text: &str| {
        (!text.is_empty()).then(|| format!("{label}: {}", one_line(text)))
    };
    let state = card.clone().at(board.project.now).state_in_words();
    let fields = [
        labelled(&format!("Card {} ({state})", card.id), &card.title),
        labelled("Goal", &card.body),
        labelled("Scope", &card.scope.join(", ")),
        labelled("Criteria", &card.criteria.join("; ")),
        card.size.map(|size| format!("Size: about {size} changed lines")),
        step::summary(policy, card).warn_on_error(board).flatten(),
        labelled("Also claimed here", &some_of(others.iter().map(|card| &card.id))),
    ];
    let mut lines: Vec<_> = fields.into_iter().flatten().collect();
    lines.extend(problems(board, card, &records)?.iter().map(|text| one_line(text)));
    lines.extend(notes.iter().rev().filter_map(|note| labelled("Note", note)));
    Ok(lines.iter().map(|line| printable(line)).collect())
}

/// Fits the brief into [`LIMIT`]. The card's lines come first. A file of knowledge is shown whole
/// if there is room left, and is otherwise only named.
fn lay_out(mut parts: Vec<String>, knowledge: &[step::Knowledge]) -> String {
    const FOOTER: &str = "`git board note TEXT` records progress, `check` looks for drift, \
                          `done` submits committed work, `hold REASON` sets the card aside, \
                          and `show` has all of it.";
    const LEFT_OUT: &str = "Also to be read for this step: ";
    let reserved = if knowledge.is_empty() { 0 } else { LEFT_OUT.len() + BRIEF_BYTES + 1 };
    let mut room = LIMIT - FOOTER.len() - reserved;
    fit(&mut parts, room);
    room = room.saturating_sub(parts.iter().map(|part| part.len() + 1).sum());
    let mut left_out = Vec::new();
    for file in knowledge {
        let part = printable(&format!("From {}:\n{}", file.path, file.text.trim()));
        if part.len() < room {
            room -= part.len() + 1;
            parts.push(part);
        } else {
            left_out.push(&file.path);
        }
    }
    if !left_out.is_empty() {
        parts.push(format!("{LEFT_OUT}{}", brief(&some_of(left_out))));
    }
    parts.push(FOOTER.into());
    parts.join("\n")
}
