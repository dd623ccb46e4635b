//! Replacing the log with a copy that lacks some text, and removing that text from this clone.

use std::collections::HashSet;

use super::copies::{self, Separation};
use super::epoch::{self, Crosser, NextEpoch, Redaction, Replacement, Theirs};
use super::index::{Record, View};
use super::lock::Lock;
use super::log::LogReader;
use super::opened::Store;
use super::swap::{PACK_EVERY, check_format};
use super::transaction::Author;
use crate::error::{Code, Error, Result};
use crate::git::Oid;
use crate::model::EventId;

/// What replacing the log changed on the board.
#[derive(Default)]
pub(super) struct Replaced {
    pub changed: Vec<Record>,
    pub separation: Separation,
}

/// What came of comparing another log with this one.
pub(super) enum Crossed {
    Replaced(Box<(Replacement, Replaced)>),
    /// A plain merge will do, while this log is of that epoch.
    Mergeable(u32),
    /// Another process moved the ref meanwhile.
    LostSwap,
}

impl Store {
    /// The log as the next epoch, unless there is nothing to blank in it. Nothing changes yet.
    pub fn next_epoch(&self, author: &Author, redaction: &Redaction) -> Result<Option<NextEpoch>> {
        let (tip, trailers) = self.read(|view| Ok((view.tip()?, view.trailers()?)))?;
        check_format(trailers)?;
        let Some(tip) = tip else { return Ok(None) };
        self.repo.read_sparingly();
        epoch::redact(&self.repo, author, tip, trailers, redaction)
    }

    /// Replaces the log with its next epoch. Says whether it did, which it cannot once the log has
    /// moved on.
    pub(super) fn swap_epoch(&mut self, author: &Author, next: &NextEpoch) -> Result<bool> {
        let lock = self.local.write_lock()?;
        Ok(self.replace_log(&lock, author, (next.original, next.tip), &[])?.is_some())
    }

    /// Blanks this clone's output, and deletes its other files that have a secret. Returns the events
    /// whose output changed.
    pub fn redact_local_files(&self, redaction: &Redaction) -> Result<Vec<EventId>> {
        self.local.remove_messages_with(&redaction.secrets)?;
        let outputs = self.local.outputs();
        let mut changed = outputs.blank(&redaction.secrets)?;
        for event in &redaction.events {
            if outputs.blank_whole(event)? {
                changed.push(event.clone());
            }
        }
        Ok(changed)
    }

    /// Joins a log that may have copies of this one's events.
    pub(super) fn cross(&mut self, author: &Author, theirs: Theirs) -> Result<Crossed> {
        let lock = self.local.write_lock()?;
        self.with_level_writer(&lock, |_| Ok(()))?;
        let repo = &self.repo;
        repo.read_sparingly();
        let (ours, epoch, crossed) = self.read(|view| {
            let Some(ours) = view.tip()? else { return Ok((None, 0, None)) };
            let incoming = self.log().read_incoming(theirs.tip, |id| view.epoch_at(id))?;
            let crossed = Crosser { repo, author, view }.cross(ours, theirs, &incoming)?;
            Ok((Some(ours), view.trailers()?.epoch, crossed))
        })?;
        let Some((ours, (tip, replacement))) = ours.zip(crossed) else {
            return Ok(Crossed::Mergeable(epoch));
        };
        // Another tool leaves the text in this clone's files, even where the log stands as it is.
        if tip == ours && replacement.kept.is_none() {
            return Ok(Crossed::Replaced(Box::default()));
        }
        // Once the log is replaced, nothing says what the secrets were. So the files go first.
        let Replacement { secrets, unexplained, arrived, .. } = &replacement;
        self.redact_local_files(&Redaction {
            secrets: secrets.clone(),
            events: unexplained.clone(),
        })?;
        Ok(match self.replace_log(&lock, author, (ours, tip), arrived)? {
            Some(replaced) => Crossed::Replaced(Box::new((replacement, replaced))),
            None => Crossed::LostSwap,
        })
    }

    /// Moves the ref from `old` to `new`, and leaves nothing of the old log in the reflog or in any
    /// version's index. Returns `None` if the ref has moved already.
    fn replace_log(
        &mut self,
        lock: &Lock,
        author: &Author,
        (old, new): (Oid, Oid),
        arrived: &[EventId],
    ) -> Result<Option<Replaced>> {
        if self.tip()? != Some(old) {
            return Ok(None);
        }
        let displaced_before = self.read(|view| view.displaced_ids())?;
        let repo = self.repo.clone();
        let local = self.local.clone();
        let board_ref = self.board_ref.clone();
        let mut log = LogReader::new(&repo, self.progress.clone());
        let mut replaced = None;
        let built = self.rebuild_every_index(lock, |writer| {
            writer.replay(&mut log, Some(new))?;
            let view = writer.view()?;
            let changed = changed_outcomes(&view, &displaced_before, arrived)?;
            let arrived = records(&view, arrived)?;
            let separation = copies::separate(&repo, &local, &view, &arrived, &author.entropy)?;
            if board_ref.begin_swap(Some(old), new, (&author.signature(), "redact"))?.is_none() {
                return Err(Error::new(Code::Busy, "lost the swap"));
            }
            replaced = Some(Replaced { changed, separation });
            Ok(())
        });
        // Once the ref has moved the replacement stands, and the index can catch up later.
        if replaced.is_none() {
            return match built {
                Err(error) if error.code != Code::Busy => Err(error),
                _ => Ok(None),
            };
        }
        // The reflog would keep the old commits alive.
        repo.clear_reflog(board_ref.name())?;
        if board_ref.is_kept_apart() {
            // A mirror keeps no reflog unless it has been asked to.
            let _ = repo.clear_reflog(board_ref.public_name());
        }
        if self.read(|view| view.commits_logged())? >= PACK_EVERY {
            // Loose objects only cost space and time.
            let _ = repo.pack(new, None);
        }
        Ok(replaced)
    }
}

fn records<'a>(view: &View<'_>, ids: impl IntoIterator<Item = &'a EventId>) -> Result<Vec<Record>> {
    ids.into_iter().filter_map(|id| view.event(id).transpose()).collect()
}

/// The events that applied before and do not now, or the reverse.
fn changed_outcomes(
    view: &View<'_>,
    displaced_before: &[EventId],
    arrived: &[EventId],
) -> Result<Vec<Record>> {
    let displaced = view.displaced_ids()?;
    let still_displaced: HashSet<_> = displaced.iter().collect();
    let is_no_news: HashSet<_> = displaced_before.iter().chain(arrived).collect();
    let lost = displaced.iter().filter(|id| !is_no_news.contains(id));
    let revived = displaced_before.iter().filter(|id| !still_displaced.contains(id));
    records(view, lost.chain(revived))
}
