//! The slots in which gates' checkouts are kept, and the locks by which processes share them.
//!
//! Slots are outside the user's checkout, since tools look in parent folders for a workspace, for
//! `node_modules` and for settings. Each has a fixed path, on which build caches depend:
//!
//! ```text
//! ~/.cache/git-board/CLONE/0.lock
//! ~/.cache/git-board/CLONE/0/CLONE-0     the checkout
//! .git/board/.checkouts/RANDOM           its git directory
//! ```
//!
//! `CLONE` is a hash of the repository's path, so a moved or copied repository gets new slots.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::disk;
use crate::env;
use crate::error::{Context, Result};
use crate::files::{self, children};
use crate::git::{Repo, real_path};
use crate::model::token;
use crate::store::local::checkouts::{clone_name, git_dirs, slot_git_dir, slot_state};

/// How long a checkout that nobody uses is kept.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

/// A slot's lock, held until this is dropped.
struct SlotLock(File);

impl SlotLock {
    /// None if somebody else has it.
    fn try_take(slot: &Path) -> io::Result<Option<Self>> {
        let file = disk::open_lock_file(&slot.with_extension("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    /// Lets child processes share the lock, so that if we are killed it lasts as long as they do.
    fn extend_to_children(&self) -> io::Result<()> {
        #[cfg(unix)]
        rustix::io::fcntl_setfd(&self.0, rustix::io::FdFlags::empty())?;
        Ok(())
    }
}

impl Drop for SlotLock {
    /// Closing the file would not be enough: a daemon that a gate started may have it open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// A place for one checkout, which is this process's alone until it is dropped.
pub struct Slot {
    /// Holds the checkout and our records of it.
    pub folder: PathBuf,
    pub top: PathBuf,
    pub git_dir: PathBuf,
    _lock: SlotLock,
}

impl Slot {
    /// Takes the first free slot of those whose names begin with `series`.
    pub fn take(repo: &Repo, series: &str) -> Result<Self> {
        let mut failure = io::Error::from(io::ErrorKind::NotFound);
        for pool in pools(repo) {
            match lock_free_slot(repo, &pool, series) {
                Ok((folder, lock)) => return Self::open(repo, folder, lock),
                Err(cause) => {
                    failure = io::Error::new(cause.kind(), format!("{}: {cause}", pool.display()));
                }
            }
        }
        Err(failure)
            .cannot("keep a checkout")
            .map_err(|error| error.hint("set `board.checkouts` to a folder that you can write to"))
    }

    fn open(repo: &Repo, folder: PathBuf, lock: SlotLock) -> Result<Self> {
        let recorded = slot_git_dir(repo, &folder).load().map(PathBuf::from);
        let is_ours = |dir: &PathBuf| dir.is_dir() && dir.parent() == Some(&git_dirs(repo));
        let git_dir = match recorded.filter(is_ours) {
            Some(git_dir) => git_dir,
            None => {
                expire(repo);
                files::remove_all(&folder)?;
                // Random, since containers with the same paths may share the repository alone.
                let name = token(&[&env::entropy()?, folder.as_os_str().as_encoded_bytes()]);
                let git_dir = git_dirs(repo).join(name);
                slot_git_dir(repo, &folder).save(&git_dir.clone().into())?;
                git_dir
            }
        };
        Ok(Self { top: top_of(&folder), folder, git_dir, _lock: lock })
    }

    /// Removes the checkout and all that is known of its files.
    pub fn empty(&self, repo: &Repo) -> Result<()> {
        slot_state(repo, &self.folder).remove();
        repo.remove_unlisted(&self.git_dir)?;
        files::remove_all(&self.top)
    }
}

/// The checkout in a slot. Tools such as Docker Compose name things after it, so no two are alike.
fn top_of(slot: &Path) -> PathBuf {
    let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    slot.join(format!("{}-{}", name(slot.parent().unwrap_or(slot)), name(slot)))
}

fn lock_free_slot(repo: &Repo, pool: &Path, series: &str) -> io::Result<(PathBuf, SlotLock)> {
    create_private(pool)?;
    let pool = real_path(pool).unwrap_or_else(|| pool.to_owned());
    let mut number = 0;
    loop {
        let slot = pool.join(format!("{series}{number}"));
        if let Some(lock) = SlotLock::try_take(&slot)?
            && !has_orphan(repo, &slot)
        {
            lock.extend_to_children()?;
            lock.0.set_modified(SystemTime::now())?;
            return Ok((slot, lock));
        }
        number += 1;
    }
}

/// Whether a process of a killed run is still at work in a slot whose lock is free. Node and
/// Python do not pass the lock on to their children.
fn has_orphan(repo: &Repo, slot: &Path) -> bool {
    let was_given_back = slot_state(repo, slot).load().is_some_and(|state| !state.is_taken);
    if was_given_back || !top_of(slot).exists() {
        return false;
    }
    let Ok(mut system) = System::new() else { return false };
    let details = ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    system.processes().values().any(|it| it.cwd().is_some_and(|cwd| cwd.starts_with(slot)))
}

/// Makes a pool and its parent. They must be this user's alone, since we run what we find there.
fn create_private(pool: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(pool)?;
    if is_private(pool) { Ok(()) } else { Err(io::Error::other("it belongs to another user")) }
}

fn is_private(pool: &Path) -> bool {
    #[cfg(unix)]
    return pool.ancestors().take(2).all(|folder| {
        let owner = folder.symlink_metadata().map(|it| std::os::unix::fs::MetadataExt::uid(&it));
        owner.is_ok_and(|owner| owner == rustix::process::geteuid().as_raw())
    });
    #[cfg(not(unix))]
    pool.exists()
}

/// The folders in which this clone's slots may be, best first. The later ones are for sandboxes in
/// which the earlier ones cannot be written.
fn pools(repo: &Repo) -> Vec<PathBuf> {
    #[cfg(unix)]
    let users_own = format!("git-board-{}", rustix::process::geteuid().as_raw());
    #[cfg(not(unix))]
    let users_own = String::from("git-board");
    let main = repo.main_worktree().unwrap_or_else(|| repo.main_git_dir());
    let mut roots = Vec::new();
    if let Some(chosen) = repo.config("board.checkouts") {
        roots.push(main.join(chosen).join(&users_own));
    } else {
        roots.extend(env::cache_folder().map(|cache| cache.join("git-board")));
        roots.push(std::env::temp_dir().join(&users_own));
        let is_in_checkout = |root: &PathBuf| {
            let root = real_path(root).unwrap_or_default();
            root.starts_with(&main) || repo.workdir().is_some_and(|top| root.starts_with(top))
        };
        roots.retain(|root| !is_in_checkout(root));
        roots.push(main.with_added_extension("checkouts").join(&users_own));
        roots.push(git_dirs(repo).with_file_name(format!(".{users_own}")));
    }
    let clone = clone_name(repo);
    roots.iter().map(|root| root.join(&clone)).collect()
}

/// The slots of a pool, whether or not they hold a checkout now.
fn slots(pool: &Path) -> Vec<PathBuf> {
    let mut locks = if is_private(pool) { children(pool) } else { Vec::new() };
    locks.retain(|file| file.extension().is_some_and(|extension| extension == "lock"));
    locks.iter().map(|lock| lock.with_extension("")).collect()
}

/// The tops of this clone's kept checkouts.
pub fn checkouts(repo: &Repo) -> Vec<PathBuf> {
    pools(repo).iter().flat_map(|pool| slots(pool)).map(|slot| top_of(&slot)).collect()
}

fn is_old(path: &Path) -> bool {
    let age = path.metadata().and_then(|file| file.modified()).map(|time| time.elapsed());
    matches!(age, Ok(Ok(age)) if age > KEPT)
}

/// Removes the user's checkouts, of any clone, that have long been unused or whose repository has
/// been moved or deleted. What cannot be removed stays.
pub fn expire(repo: &Repo) {
    let roots: Vec<_> = pools(repo).iter().map(|pool| pool.with_file_name("")).collect();
    for slot in roots.iter().flat_map(|root| children(root)).flat_map(|pool| slots(&pool)) {
        let is_stale = || {
            let git_dir = slot_git_dir(repo, &slot).load().map(PathBuf::from);
            git_dir.is_some_and(|dir| !dir.exists() || is_old(&slot.with_extension("lock")))
        };
        if is_stale()
            && let Ok(Some(_lock)) = SlotLock::try_take(&slot)
        {
            // The lock file stays, since another process may have just opened it.
            let _ = files::remove_all(&top_of(&slot)).and_then(|()| files::remove_all(&slot));
        }
    }
    for git_dir in children(&git_dirs(repo)).iter().filter(|git_dir| is_old(git_dir)) {
        let _ = repo.remove_unlisted(git_dir);
    }
}

/// Removes all of this clone's kept checkouts, except one that is in use.
pub fn remove_all(repo: &Repo) -> Result<()> {
    for pool in pools(repo) {
        for slot in slots(&pool) {
            if let Ok(Some(_lock)) = SlotLock::try_take(&slot) {
                files::remove_all(&slot)?;
                files::remove_all(&slot.with_extension("lock"))?;
            }
        }
        // These fail if something is left in them.
        let _ = fs::remove_dir(&pool).and_then(|()| fs::remove_dir(pool.with_file_name("")));
    }
    Ok(())
}
