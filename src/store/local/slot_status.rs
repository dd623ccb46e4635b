//! What each slot of `git board work` is doing, for the views in other processes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Local, LocalFile, file};
use crate::error::Result;
use crate::model::{CardId, Time};
use crate::store::lock::{self, Lock};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlotStatus {
    pub actor: String,
    /// Its card's id and title.
    pub card: Option<(CardId, String)>,
    /// When it took the card.
    pub since: Time,
    pub activity: String,
}

/// A status counts only while its runner has this, so a killed runner leaves none.
///
/// It is not the slot's own lock, since a runner that found a view looking at that one would pass
/// the slot over.
pub struct SlotStatusLock {
    _lock: Lock,
}

/// Reads the statuses with no repository open.
#[derive(Debug)]
pub struct SlotsFolder(PathBuf);

const FILE: &str = "line";

impl SlotsFolder {
    fn status_dir(&self, number: usize) -> PathBuf {
        self.0.join(format!("{number}/status"))
    }

    /// The slots whose runners are alive, in order.
    pub fn running(&self) -> Vec<SlotStatus> {
        let numbers = (0..).take_while(|number: &usize| self.0.join(number.to_string()).exists());
        let dirs = numbers.map(|number| self.status_dir(number));
        dirs.filter(|dir| lock::is_held(dir))
            .filter_map(|dir| file::load(&dir.join(FILE)))
            .collect()
    }
}

impl Local {
    pub fn slots_folder(&self) -> SlotsFolder {
        SlotsFolder(self.slots_dir())
    }

    pub fn slot_status(&self, number: usize) -> LocalFile<'_, SlotStatus> {
        LocalFile::new(self.repo(), self.slots_folder().status_dir(number).join(FILE))
    }

    pub fn lock_slot_status(&self, number: usize) -> Result<SlotStatusLock> {
        let lock = Lock::wait(self.repo(), &self.slots_folder().status_dir(number))?;
        Ok(SlotStatusLock { _lock: lock })
    }
}
