//! How several `land`s in one clone share a queue.
//!
//! Each posts a request, and one at a time has the turn and serves all requests. Both are files
//! under OS locks, so neither outlasts its process.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::Local;
use crate::error::{Context, Result};
use crate::model::{Card, CardId, EventId, State, Submission};
use crate::store::lock;

/// What one `land` asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LandRequest {
    pub cards: Vec<RequestedCard>,
    /// Every other card that can land is wanted too.
    pub all: bool,
    /// No person named the cards, so one that has been sent back is left alone.
    pub is_routine: bool,
    pub squash: bool,
}

/// A card whose next delivery should land, as it was when that was asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestedCard {
    pub id: CardId,
    /// How many of its deliveries had landed.
    landed: usize,
    /// The event that had last sent it back.
    setback: Option<EventId>,
}

/// Those that were reverted afterwards count too.
fn landed_deliveries(card: &Card) -> usize {
    card.deliveries.iter().filter(|delivery| delivery.state() != State::Submitted).count()
}

impl RequestedCard {
    pub fn of(card: &Card) -> Self {
        let setback = card.submission().and_then(Submission::setback).cloned();
        Self { id: card.id.clone(), landed: landed_deliveries(card), setback }
    }

    pub fn has_landed(&self, card: &Card) -> bool {
        card.state == State::Done || landed_deliveries(card) > self.landed
    }

    /// Whether the queue has sent the card back since it was asked for.
    pub fn was_sent_back(&self, card: &Card) -> bool {
        let setback = card.submission().and_then(Submission::setback);
        setback.is_some() && setback != self.setback.as_ref()
    }
}

/// A request stands until this is dropped.
pub struct PostedRequest {
    _path: TempPath,
    _lock: File,
}

/// The right to serve the queue, until this is dropped.
pub struct Turn {
    _file: File,
}

impl Local {
    fn requests_dir(&self) -> PathBuf {
        self.dir().join("landing/requests")
    }

    pub fn post_request(&self, request: &LandRequest) -> Result<PostedRequest> {
        let post = || {
            // Windows lets nobody write to a locked file. So the request is written and then locked
            // beside the folder of requests, and moved in.
            let folder = self.requests_dir();
            self.repo().create_dir(&folder)?;
            let mut draft = self.repo().draft_in(&folder.with_file_name(""), ".")?;
            draft.write_all(&serde_json::to_vec(request)?)?;
            // Without locks, the request is taken for a dead process's, and is served by its own.
            let _ = draft.as_file().lock_shared();
            let path = folder.join(draft.path().file_name().unwrap_or_default());
            let lock = draft.persist(&path)?;
            std::io::Result::Ok(PostedRequest {
                _path: TempPath::try_from_path(path)?,
                _lock: lock,
            })
        };
        post().cannot("join the queue")
    }

    /// The requests of all running `land`s. Those of killed ones are removed.
    pub fn requests(&self) -> Vec<LandRequest> {
        let read = |path: &Path| {
            let request = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
            // NFS gives an exclusive lock only on a file that is open for writing.
            let file = File::options().write(true).open(path).or_else(|_| File::open(path)).ok()?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Some(request);
            }
            let _ = fs::remove_file(path);
            None
        };
        let files = fs::read_dir(self.requests_dir()).into_iter().flatten().flatten();
        files.filter_map(|file| read(&file.path())).collect()
    }

    /// None while another `land` has the turn. Without locks everybody has it, and the swap of the
    /// trunk keeps them correct.
    pub fn take_turn(&self) -> Result<Option<Turn>> {
        let file = lock::open(self.repo(), &self.dir().join("landing"))?;
        let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        Ok((!is_taken).then_some(Turn { _file: file }))
    }
}
