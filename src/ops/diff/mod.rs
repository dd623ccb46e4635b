//! A card's own change, before or after it has landed.

mod files;
mod source;

use std::time::Duration;

use serde::Serialize;

use super::drift::{Untested, untested_lines};
use super::{Board, WarnOnError};
use crate::error::{Code, Error, Result};
use crate::git::sha;
use crate::landing::Differ;
use crate::model::diff::FileDiff;
use crate::model::{CurrentCard, Fingerprint, Review, Sha, is_default, summary};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Only what has changed since the card's last review.
    pub since_review: bool,
    /// Which of the card's deliveries, counting from 1. By default, its present work.
    pub delivery: Option<usize>,
    /// How long to spend on fetching work that this clone lacks. None has no limit, and may prompt.
    pub patience: Option<Duration>,
}

impl Options {
    /// A view does nothing else while it waits.
    pub const FOR_VIEWS: Self =
        Self { since_review: false, delivery: None, patience: Some(Duration::from_secs(8)) };
}

#[derive(Debug, Serialize)]
pub struct Diff {
    #[serde(serialize_with = "summary::one")]
    pub card: CurrentCard,
    pub base: Option<Sha>,
    /// The work's head, which a review names to say what was read.
    pub head: Sha,
    /// The fingerprint of the whole change that was read.
    pub print: Fingerprint,
    /// The review from which `files` are measured, if not from the base.
    #[serde(skip_serializing_if = "is_default")]
    pub since: Option<Review>,
    /// The trunk commit from which the change was read, since this clone lacks the work's own.
    #[serde(skip_serializing_if = "is_default")]
    pub landed_as: Option<Sha>,
    /// What was read from the trunk is not quite the change that was submitted.
    #[serde(skip_serializing_if = "is_default")]
    pub differs: bool,
    /// Which of the card's deliveries this is, from 1. Work that is not submitted counts as one.
    pub delivery: usize,
    pub deliveries: usize,
    /// Why the lines that no test ran cannot be marked.
    #[serde(skip_serializing_if = "is_default")]
    pub coverage_doubt: Option<String>,
    pub files: Vec<FileDiff>,
}

pub fn diff(board: &Board, id: Option<&str>, options: Options) -> Result<Diff> {
    let card = board.card_or_last(id)?;
    let repo = &board.project.repo;
    let differ = Differ::new(repo);
    let history = board.store.read(|view| view.events_but_notes(&card.id))?;
    let sources = source::Sources { board, differ: &differ, card: &card, history: &history };
    let (work, delivery) = sources.work(options.delivery)?;
    let change = sources.change(&work, options.patience)?;
    let mut since = None;
    let mut files = if options.since_review {
        let review = card.reviews.last().ok_or_else(|| {
            Error::new(Code::WrongState, format!("{} has had no review", card.id))
                .hint(format!("`git board diff {}` shows its whole change", card.id))
        })?;
        since = Some(review.clone());
        if review.print == change.print {
            Vec::new()
        } else {
            files::since(repo, &differ, &sources.reviewed(review)?, &change)?
        }
    } else {
        files::whole(repo, &differ, &change.edits)?
    };
    // The coverage is of the work's own head, whose line numbers a landing need not have.
    let mut untested = Untested::default();
    if sha(change.head) == work.head {
        untested = untested_lines(board, &card, &work).warn_on_error(board).unwrap_or_default();
    }
    mark_untested(&mut files, &untested);
    Ok(Diff {
        coverage_doubt: untested.doubt,
        base: change.base.map(sha),
        print: change.print,
        since,
        landed_as: Some(sha(change.head)).filter(|head| *head != work.head),
        differs: change.print != work.print,
        head: work.head,
        delivery,
        deliveries: card.deliveries.len().max(delivery),
        card: card.at(board.now()),
        files,
    })
}

fn mark_untested(files: &mut [FileDiff], untested: &Untested) {
    for FileDiff { path, hunks, unmeasured, .. } in files {
        *unmeasured = untested.files.iter().any(|it| it.path == *path && it.lines.is_empty());
        for line in hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
            line.untested = line.new.is_some_and(|number| untested.has(path, number));
        }
    }
}
