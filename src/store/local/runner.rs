//! What `git board work` keeps in the clone: a lock for each slot, and each run's log.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use super::{Local, LocalFile};
use crate::error::{Context, Result};
use crate::files::{children, remove_all};
use crate::model::CardId;
use crate::store::lock;

/// How long a log is kept.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

/// The use of a slot's worktree, until this is dropped or the process ends.
pub struct SlotLock {
    _file: File,
}

impl Local {
    fn slot_dir(&self, number: usize) -> PathBuf {
        Self::root(self.repo()).join(format!(".slots/{number}"))
    }

    /// Whether any runner has ever had this slot.
    pub fn has_slot(&self, number: usize) -> bool {
        self.slot_dir(number).exists()
    }

    /// None if another runner has the slot.
    pub fn lock_slot(&self, number: usize) -> Result<Option<SlotLock>> {
        let file = lock::open(self.repo(), &self.slot_dir(number))?;
        let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        Ok((!is_taken).then_some(SlotLock { _file: file }))
    }

    /// The tag of the processes that were last started in a slot.
    pub fn slot_tag(&self, number: usize) -> LocalFile<'_, String> {
        LocalFile::new(self.repo(), self.slot_dir(number).join("tag"))
    }

    /// What a person has been told of by `--notify`, and still needs them.
    pub fn notified(&self) -> LocalFile<'_, Vec<String>> {
        LocalFile::new(self.repo(), self.dir().join("notified"))
    }

    pub fn logs_dir(&self) -> PathBuf {
        self.dir().join("runs")
    }

    /// Makes the next log of a card: `runs/CARD-N.log`.
    pub fn new_log(&self, card: &CardId) -> Result<(File, PathBuf)> {
        let folder = self.logs_dir();
        let create = || {
            self.repo().create_dir(&folder)?;
            // People are shown the path, which from a linked worktree has `..` in it.
            let folder = crate::git::real_path(&folder).unwrap_or_else(|| folder.clone());
            for number in 1.. {
                let path = folder.join(format!("{card}-{number}.log"));
                match File::options().append(true).create_new(true).open(&path) {
                    Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                    created => return created.map(|file| (file, path)),
                }
            }
            Err(std::io::ErrorKind::StorageFull.into())
        };
        create().cannot(format_args!("write to {}", folder.display()))
    }

    pub fn expire_logs(&self) {
        for path in children(&self.logs_dir()) {
            let age = fs::metadata(&path).and_then(|log| log.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > KEPT) {
                let _ = remove_all(&path);
            }
        }
    }
}
