//! Removing a secret that slipped through.

mod remains;

use std::collections::BTreeSet;

use serde::Serialize;

pub use self::remains::Remains;
use super::{Board, WarnOnError, sync};
use crate::error::{Code, Error, Result};
use crate::git::{Network, Pushed};
use crate::model::masked::MASK;
use crate::model::redaction::SHORTEST;
use crate::model::secrets::Masker;
use crate::model::{Action, Event, Field};
use crate::store::{NextEpoch, Redaction};
use crate::sync::consent::{self, Consent};
use crate::sync::{Link, destinations, drop_outdated_copies};

const TRIES: usize = 5;
/// A shorter title or note of a whole event is likely to be elsewhere by chance.
const SHORTEST_QUOTE: usize = 8;

#[derive(Debug, Serialize)]
pub struct Redacted {
    /// How many events had something blanked.
    pub events: usize,
    /// The remote that has the new epoch too.
    pub remote: Option<String>,
    pub remains: Remains,
}

pub fn redact(board: &mut Board, text: Option<&str>, events: &[String]) -> Result<Redacted> {
    let text = text.map(checked_text).transpose()?;
    let link = pull_if_shared(board)?;
    let mut redaction = Redaction {
        secrets: Masker::only(text.clone().map(String::into_bytes)),
        events: Vec::new(),
    };
    let mut sought = Vec::from_iter(text);
    for event in events {
        let event = board.event(event)?.event;
        let is_telling = |text: &&String| text.len() >= SHORTEST_QUOTE && *text != MASK;
        sought.extend(quotable_texts(&event).into_iter().filter(is_telling).cloned());
        redaction.events.push(event.id);
    }
    let next = match &link {
        Some(link) => publish_epoch(board, link, &redaction)?,
        None => board.store.next_epoch(&board.project.observer()?, &redaction)?,
    };
    let mut changed = BTreeSet::from_iter(board.store.redact_local_files(&redaction)?);
    let mut remains = Remains::default();
    remains.add_mentions(&board.project, &sought).warn_on_error(board);
    if let Some(next) = &next {
        changed.extend(next.changed.iter().cloned());
        remains.boards = begin_epoch(board, link.as_ref(), next)?;
    } else if changed.is_empty() {
        return Err(board.absence().unwrap_or_else(|| not_found(&remains)));
    }
    let remote = link.filter(|_| next.is_some()).map(|link| link.remote);
    // A malformed line has no id.
    Ok(Redacted { events: changed.len().max(1), remote, remains })
}

fn checked_text(text: &str) -> Result<String> {
    let text = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
    if text.len() < SHORTEST {
        let message = format!("the text to redact is shorter than {SHORTEST} bytes");
        return Err(Error::new(Code::InvalidInput, message)
            .hint("give more of it, or blank its whole event with --event"));
    }
    Ok(text)
}

/// The texts of an event that may have been copied into commits.
fn quotable_texts(event: &Event) -> Vec<&String> {
    match &event.action {
        Action::Create(draft) => vec![&draft.title, &draft.body],
        Action::Edit { field: Field::Title(text) | Field::Body(text), .. }
        | Action::Note { text } => vec![text],
        _ => Vec::new(),
    }
}

fn not_found(remains: &Remains) -> Error {
    let mut message = "no text or output on the board holds that".to_owned();
    for place in remains.places() {
        message += &format!("; it is in {place}");
    }
    Error::new(Code::InvalidInput, message)
        .hint("the match is exact, in case too; nothing has changed")
}

/// Gets the remote's board. Returns the link if the redaction is to go there: a redaction never
/// gives the board to a repository that lacks it.
fn pull_if_shared(board: &mut Board) -> Result<Option<Link>> {
    let Some(link) = board.online_link()? else { return Ok(None) };
    match pull(board, &link) {
        // A redaction in this clone is what lets those events go.
        Err(error) if error.code == Code::Held => return Ok(None),
        pulled => pulled?,
    }
    let repo = &board.project.repo;
    let has_board = repo.read_ref(&link.tracking)?.is_some();
    let may_push =
        has_board && destinations::find(repo, &board.store, &link, Network::Attended)?.is_some();
    Ok(may_push.then_some(link))
}

fn pull(board: &mut Board, link: &Link) -> Result<()> {
    let pulled = sync::pull(board, link, Network::Attended)?;
    board.report_changes(&pulled.joined);
    Ok(())
}

/// Writes the next epoch and puts it on the remote. That goes before this clone's log, so that a
/// failure leaves every clone in one epoch.
fn publish_epoch(
    board: &mut Board,
    link: &Link,
    redaction: &Redaction,
) -> Result<Option<NextEpoch>> {
    for attempt in 1..=TRIES {
        let author = board.project.observer()?;
        let joined = board.syncer(link).last_joined();
        board.store.refresh()?;
        let Some(mut next) = board.store.next_epoch(&author, redaction)? else { return Ok(None) };
        match board.syncer(link).push_redaction(&mut next, joined)? {
            Pushed::Accepted => return Ok(Some(next)),
            Pushed::LostRace(None) => {}
            Pushed::LostRace(Some(_)) if attempt < TRIES => {}
            Pushed::LostRace(Some(refusal)) | Pushed::Refused(refusal) => {
                let message = refusal.describe(&link.remote, "the redaction");
                return Err(Error::new(Code::Remote, message).hint(format!(
                    "nothing has changed; allow one forced push to {}, and try again",
                    link.target
                )));
            }
        }
        pull(board, link)?;
    }
    Err(Error::new(Code::Busy, "the remote's board keeps moving")
        .hint("nothing was redacted; try again"))
}

/// Makes `next` this clone's log. Returns the remotes and addresses that have an earlier one.
fn begin_epoch(
    board: &mut Board,
    published_to: Option<&Link>,
    next: &NextEpoch,
) -> Result<Vec<String>> {
    board.store.begin_epoch(&board.project.observer()?, next)?;
    let link = board.link()?;
    let mut outdated = drop_outdated_copies(&board.project, &board.store, link.as_ref())?;
    let repo = &board.project.repo;
    let present = link.filter(|link| link.consent(repo) == Consent::Given).map(|link| link.remote);
    let former = consent::addresses_beyond(
        repo,
        board.project.local.name(),
        outdated.iter().chain(&present),
    );
    outdated.extend(former);
    if let Some(link) = published_to {
        let mut syncer = board.syncer(link);
        syncer.remember_push(next.tip)?;
        syncer.catch_up()?;
        outdated.extend(syncer.outdated_backups().warn_on_error(board).unwrap_or_default());
    }
    Ok(outdated)
}
