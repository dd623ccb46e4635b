//! What `git board work` keeps in the clone: a lock for each slot, and each run's log.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Local, LocalFile};
use crate::error::{Context, Result};
use crate::files::{children, remove_all};
use crate::git::Repo;
use crate::model::{CardId, RepoPath, Sha};
use crate::store::lock;

/// How long a log is kept.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

/// The use of a slot, or the review of a card, until this is dropped or the process ends.
pub struct RunnerLock {
    _file: File,
}

/// The changes of a card's last try that could not be committed.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Unsaved {
    /// It has a copy of each changed file.
    pub folder: PathBuf,
    /// The commit that they were made on.
    pub head: Sha,
    pub changed: Vec<RepoPath>,
    pub deleted: Vec<RepoPath>,
}

/// Which slot a worktree is, if it is one.
pub fn slot_number(worktree: &Repo) -> LocalFile<'_, usize> {
    LocalFile::new(worktree, worktree.git_dir().join("board-slot"))
}

impl Local {
    pub(super) fn slots_dir(&self) -> PathBuf {
        Self::root(self.repo()).join(".slots")
    }

    fn slot_dir(&self, number: usize) -> PathBuf {
        self.slots_dir().join(number.to_string())
    }

    /// Whether any runner has ever had this slot.
    pub fn has_slot(&self, number: usize) -> bool {
        self.slot_dir(number).exists()
    }

    /// None if another runner has the slot.
    pub fn lock_slot(&self, number: usize) -> Result<Option<RunnerLock>> {
        self.lock_unless_taken(&self.slot_dir(number))
    }

    /// None if another runner is reviewing the card.
    pub fn lock_review(&self, card: &CardId) -> Result<Option<RunnerLock>> {
        self.lock_unless_taken(&self.logs_dir().join(format!("{card}.review")))
    }

    /// Whether this worktree is a slot of a runner that is running.
    pub fn is_slot_in_use(&self) -> bool {
        let number = slot_number(self.repo()).load();
        number.is_some_and(|number| matches!(self.lock_slot(number), Ok(None)))
    }

    pub fn unsaved(&self, card: &CardId) -> LocalFile<'_, Unsaved> {
        LocalFile::new(self.repo(), self.logs_dir().join(format!("{card}.unsaved")))
    }

    fn lock_unless_taken(&self, folder: &Path) -> Result<Option<RunnerLock>> {
        let file = lock::open(self.repo(), folder)?;
        let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        Ok((!is_taken).then_some(RunnerLock { _file: file }))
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
