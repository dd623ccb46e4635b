//! The brief that `prime` prints: what a worker needs to know about its card.

use serde::Serialize;

use super::check::open_findings;
use super::here::worked_on_here;
use super::{background, forge_brief};
use crate::error::{Code, Result};
use crate::model::CurrentCard;
use crate::model::policy::Policy;
use crate::model::rules::review::{self, Reviewed};
use crate::model::rules::rework::is_sent_back;
use crate::model::text::{BRIEF_BYTES, brief, cut, one_line, printable, some_of, tail};
use crate::model::{
    Action, Awaits, Card, Event, Fingerprint, Method, Observation, Review, Stage, State, summary,
};
use crate::ops::WarnOnError;
use crate::ops::output::{Audience, output_of};
use crate::ops::{Board, refusals, step};
use crate::store::Record;

/// Bytes in a brief, with room for the last line end.
const LIMIT: usize = 1990;
/// Bytes in the brief of a worker that is told nothing else.
const LONG_LIMIT: usize = 32_000;
const NOTES: usize = 3;
/// How far back to look for the notes of other authors.
const NOTES_SEARCHED: usize = 100;
/// Begins a part whose end matters most.
const OUTPUT: &str = "The end of its ";

#[derive(Debug, Serialize)]
pub struct Brief {
    #[serde(serialize_with = "summary::all")]
    pub cards: Vec<CurrentCard>,
    pub text: String,
}

/// Cuts `parts` so that they fit in `room` bytes, each with a line end. Every part gets an equal
/// share, and what a short one leaves over goes to the longer ones.
fn fit(parts: &mut [String], mut room: usize) {
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|&n| parts[n].len());
    for (done, n) in order.into_iter().enumerate() {
        let share = (room / (parts.len() - done)).saturating_sub(1);
        parts[n] = match parts[n].split_once('\n').filter(|_| parts[n].starts_with(OUTPUT)) {
            Some((label, text)) if label.len() < share => {
                format!("{label}\n{}", tail(text, share - label.len() - 1))
            }
            _ => cut(&parts[n], share),
        };
        room = room.saturating_sub(parts[n].len() + 1);
    }
}

/// What went wrong with a card, or changes what its worker should do. Its events come newest first.
fn problems(board: &Board, card: &Card, records: &[Record]) -> Result<Vec<String>> {
    let id = &card.id;
    let events = || records.iter().filter(|record| record.applied).map(|record| &record.event);
    // With nothing submitted, the review that was given last is the one to meet.
    let change = card.submission().map(|it| it.print).or(card.reviews.last().map(|it| it.print));
    let failed_review = match change.map_or(Reviewed::No, |change| review::of(card, change)) {
        Reviewed::Failed(review) | Reviewed::Awaited(review) => Some(review),
        Reviewed::No | Reviewed::Passed(_) => None,
    };
    let failed_review = failed_review.filter(|_| !card.state.is_finished());
    let reviews = failed_review.map_or_else(Vec::new, |it| objections(card, it.print, records));
    let conflict = since_submission(records).find_map(|event| match &event.action {
        Action::Conflict { paths, .. } => {
            let paths: Vec<_> = paths.iter().map(ToString::to_string).collect();
            Some(Some(format!(
                "It conflicts with the trunk in {}; merge that in.",
                paths.join(", ")
            )))
        }
        Action::SendBack { reason, .. } => Some(Some(format!("It cannot land: {reason}."))),
        Action::Evidence(run) if run.stage == Stage::Merge => Some(None),
        _ => None,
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
    let red_trunk = since_submission(records)
        .any(|event| matches!(event.action, Action::Release { red_trunk: true, .. }))
        .then(|| {
            "A try failed while the trunk was red; if this branch is from then, merge the trunk in."
                .to_owned()
        });
    let reopened = since_submission(records).find_map(|event| match &event.action {
        Action::Reopen { reason: Some(reason), .. } => {
            Some(format!("Reopened ({}): {reason}", event.actor))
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
    let others = [conflict.flatten(), reopened, revert, attempt, error, red_trunk, lapse, parts];
    Ok(reviews.into_iter().chain(others.into_iter().flatten()).collect())
}

/// All that each reviewer who has failed a change has said against it.
fn objections(card: &Card, change: Fingerprint, records: &[Record]) -> Vec<String> {
    let failed = card.reviews.iter().filter(|review| !review.passed && review.print == change);
    let in_words = |review: &Review| {
        let events = records.iter().rev().filter(|record| record.applied).map(|it| &it.event);
        let own = events.filter(|event| event.actor == review.actor);
        let comments = own.filter_map(|event| match &event.action {
            Action::Review { text, head, print, passed: false }
                if *head == review.head || *print == Some(change) =>
            {
                text.as_deref()
            }
            _ => None,
        });
        let mut comments: Vec<_> = comments.collect();
        if comments.is_empty() {
            comments.push(if review.pull.is_some() {
                "changes were requested"
            } else {
                "no comment"
            });
        }
        format!("Review failed ({}): {}", review.actor, comments.join("; "))
    };
    failed.map(in_words).collect()
}

/// What the checks still find in work that was sent back.
fn findings(board: &Board, card: &Card, records: &[Record]) -> Option<String> {
    let is_rework = is_sent_back(card) || card.resume.as_ref().is_some_and(|it| it.sent_back);
    let work = records.iter().filter(|it| it.applied).find_map(|it| it.event.action.work());
    let found = open_findings(board, card, work.filter(|_| is_rework)?).ok()?;
    let found: Vec<_> = found.iter().map(|finding| finding.what.as_str()).collect();
    (!found.is_empty()).then(|| format!("The checks find: {}", one_line(&found.join("; "))))
}

/// The events that applied after the card's last submission, newest first.
fn since_submission(records: &[Record]) -> impl Iterator<Item = &Event> {
    let events = records.iter().filter(|record| record.applied).map(|record| &record.event);
    events.take_while(|event| !matches!(event.action, Action::Submit(_)))
}

/// The card's latest questions, oldest first, each followed by its answer if it has one.
fn questions(card: &Card, records: &[Record]) -> Vec<String> {
    const ANSWERS: usize = 3;
    let mut lines = Vec::new();
    if let (State::Held, Some(reason)) = (card.state, &card.reason) {
        let label = if card.awaits == Some(Awaits::Answer) { "Unanswered" } else { "Held" };
        lines.push(format!("{label}: {reason}"));
    }
    let events = records.iter().filter(|record| record.applied).map(|record| &record.event);
    let answers = events.clone().filter_map(|event| {
        let (Action::Release { over, reason: Some(answer), .. }
        | Action::Reopen { over, reason: Some(answer) }) = &event.action
        else {
            return None;
        };
        let Action::Hold { reason, question, .. } =
            &events.clone().find(|hold| hold.id == *over)?.action
        else {
            return None;
        };
        let is_answer = *question || matches!(event.action, Action::Release { .. });
        is_answer
            .then(|| [format!("Answer ({}): {answer}", event.actor), format!("Question: {reason}")])
    });
    lines.extend(answers.take(ANSWERS).flatten());
    lines.reverse();
    lines
}

/// The card's last run since it was submitted, if that failed, with the last `bytes` of its output.
fn failed_run(board: &Board, records: &[Record], bytes: usize) -> Result<Vec<String>> {
    let last = since_submission(records).find_map(|event| match &event.action {
        Action::Evidence(run) if run.judges_its_tree() => Some((event, run)),
        _ => None,
    });
    let Some((event, run)) = last.filter(|(_, run)| !run.passed && run.stage != Stage::Trunk)
    else {
        return Ok(Vec::new());
    };
    let kind = if run.gate.is_some() { "Gate" } else { "Command" };
    let place = if run.stage == Stage::Merge { " in `land`, merged with the trunk" } else { "" };
    let name = brief(run.name());
    let id = &event.id;
    let mut lines =
        vec![format!("{kind} {name} failed{place}; `git board output --event {id}` shows how.")];
    let printed = output_of(board, event, Audience::ThisClone)?;
    lines.extend(printed.evidence.evidence.problem.map(|problem| format!("Why: {problem}")));
    lines.extend(
        printed
            .absent
            .and_then(|absent| absent.hint)
            .map(|hint| format!("Its output is not here: {hint}.")),
    );
    let mut streams =
        vec![("stdout", printed.stdout.trim_end()), ("stderr", printed.stderr.trim_end())];
    streams.retain(|(_, text)| !text.is_empty());
    for (name, text) in &streams {
        lines.push(format!("{OUTPUT}{name}:\n{}", tail(text, bytes / streams.len())));
    }
    Ok(lines)
}

/// The brief, in under 2000 bytes.
pub fn prime(board: &Board, id: Option<&str>) -> Result<Brief> {
    brief_within(board, id, LIMIT)
}

/// The same brief with room for more of each part, for a worker that has no other prompt.
pub fn prime_at_length(board: &Board, id: Option<&str>) -> Result<Brief> {
    brief_within(board, id, LONG_LIMIT)
}

fn brief_within(board: &Board, id: Option<&str>, limit: usize) -> Result<Brief> {
    let cards = match id {
        Some(id) => vec![board.card(id)?],
        None => worked_on_here(board)?,
    };
    let Some((card, others)) = cards.split_last() else {
        return Ok(Brief { cards: Vec::new(), text: without_a_card(board) });
    };
    let policy = board.project.policy().warn_on_error(board).unwrap_or_default();
    let lines = describe(board, &policy, card, others, limit)?;
    let knowledge =
        step::knowledge(board, &policy, card, None).warn_on_error(board).unwrap_or_default();
    let cards = cards.into_iter().map(|card| card.at(board.project.now)).collect();
    Ok(Brief { cards, text: lay_out(lines, &knowledge, limit) })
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
fn describe(
    board: &Board,
    policy: &Policy,
    card: &Card,
    others: &[Card],
    limit: usize,
) -> Result<Vec<String>> {
    let (records, notes) = board.store.read(|view| {
        Ok((view.events_but_notes(&card.id)?, view.latest_notes(&card.id, NOTES_SEARCHED)?))
    })?;
    let labelled = |label: &str, text: &str| {
        (!text.is_empty()).then(|| format!("{label}: {}", one_line(text)))
    };
    let state = card.clone().at(board.project.now).state_in_words();
    let fields = [
        labelled(&format!("Card {} ({state})", card.id), &card.title),
        // Its lines stay, since lists and code need them. The indent keeps them from passing for ours.
        (!card.body.is_empty())
            .then(|| format!("Goal: {}", Vec::from_iter(card.body.lines()).join("\n  "))),
        labelled("Scope", &card.scope.join(", ")),
        labelled("Criteria", &card.criteria.join("; ")),
        card.size.map(|size| format!("Size: about {size} changed lines")),
        step::summary(policy, card).warn_on_error(board).flatten(),
        labelled("Also claimed here", &some_of(others.iter().map(|card| &card.id))),
    ];
    let mut lines: Vec<_> = fields.into_iter().flatten().collect();
    lines.extend(background::parents(board, card)?);
    lines.extend(questions(card, &records).iter().map(|text| one_line(text)));
    lines.extend(problems(board, card, &records)?.iter().map(|text| one_line(text)));
    lines.extend(findings(board, card, &records));
    lines.extend(failed_run(board, &records, limit / 4).warn_on_error(board).unwrap_or_default());
    let from_forge = forge_brief::lines(board, &records, OUTPUT, limit / 4);
    lines.extend(from_forge.warn_on_error(board).unwrap_or_default());
    lines.extend(notes_to_tell(&notes).iter().rev().filter_map(|note| labelled("Note", note)));
    let plan = background::plan(board, card).warn_on_error(board).flatten();
    lines.extend(plan.map(|plan| cut(&plan, limit / 3)));
    Ok(lines.iter().map(|line| printable(line)).collect())
}

/// Fits the brief into `limit` bytes. The card's lines come first. A file of knowledge is shown whole
/// if there is room left, and is otherwise only named.
fn lay_out(mut parts: Vec<String>, knowledge: &[step::Knowledge], limit: usize) -> String {
    const FOOTER: &str = "`git board note TEXT` records progress, `check` looks for drift, \
                          `done` submits committed work, and `show` has all of it. If you cannot finish \
                          honestly, `git board ask QUESTION` hands the card to a person, at no cost.";
    const LEFT_OUT: &str = "Also to be read for this step: ";
    let reserved = if knowledge.is_empty() { 0 } else { LEFT_OUT.len() + BRIEF_BYTES + 1 };
    let mut room = limit - FOOTER.len() - reserved;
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

/// Of a card's notes, newest first: the last few, and each other author's last. A worker's own notes
/// thus do not push out a reviewer's.
fn notes_to_tell(notes: &[Record]) -> Vec<&str> {
    let mut authors = std::collections::HashSet::new();
    let mut told = Vec::new();
    for (place, Record { event, .. }) in notes.iter().enumerate() {
        if let Action::Note { text } = &event.action
            && (authors.insert(&event.actor) || place < NOTES)
        {
            told.push(text.as_str());
        }
    }
    told.truncate(2 * NOTES);
    told
}
