//! An OS file lock that lines writers up, to spare them retries. The swap alone keeps them correct.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use crate::disk;
use crate::error::{Context, Result};
use crate::git::Repo;

const FILE: &str = "queue";
/// After this, the holder is taken to be stopped, and the waiter goes ahead without the lock.
const PATIENCE: Duration = Duration::from_secs(20);

/// Held until it is dropped. The OS releases it when the process dies.
pub struct Lock {
    _file: Option<File>,
}

/// The lock file of a folder, not yet locked.
pub fn open(repo: &Repo, dir: &Path) -> Result<File> {
    let path = dir.join(FILE);
    let create = |_| {
        repo.create_dir(dir)?;
        let file = disk::open_lock_file(&path)?;
        repo.share(&path).map(|()| file)
    };
    let file = File::options().write(true).open(&path).or_else(create);
    file.cannot(format_args!("write to {}", dir.display()))
}

/// Whether a process has the lock of a folder. Asking delays whoever waits for it only for an instant.
pub fn is_held(dir: &Path) -> bool {
    let file = File::open(dir.join(FILE));
    file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl Lock {
    pub fn wait(repo: &Repo, dir: &Path) -> Result<Self> {
        let file = open(repo, dir)?;
        let lock = match file.try_lock() {
            Ok(()) => Some(file),
            Err(TryLockError::Error(_)) => None,
            Err(TryLockError::WouldBlock) => {
                let (sender, receiver) = mpsc::channel();
                std::thread::spawn(move || sender.send(file.lock().map(|()| file)));
                receiver.recv_timeout(PATIENCE).ok().and_then(Result::ok)
            }
        };
        Ok(Self { _file: lock })
    }
}
