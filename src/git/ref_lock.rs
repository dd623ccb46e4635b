//! The lock file of a loose ref, and when one that is in the way may be removed.
//!
//! A lock file does not say who made it, and git may hold one for as long as a
//! `reference-transaction` hook runs. So the lock of a user's ref is never removed. That of one of
//! the board's own refs is removed once it has stayed unchanged for [`STALE_LOCK`], and every git
//! process that could have made it has ended.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use gix::lock::acquire::Fail;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{Repo, real_path};
use crate::error::{Code, Context, Error, Result};

/// A writer of ours holds a lock for milliseconds. One that stays this long is not a live one's.
const STALE_LOCK: Duration = Duration::from_secs(2);
/// How long a lock is waited for.
const PATIENCE: Duration = Duration::from_secs(10);

/// The git commands that can lock a ref of the board. Others, such as `gc` and `pull`, start these.
const LOCKING_COMMANDS: [&str; 11] = [
    "fast-import",
    "fetch",
    "pack-refs",
    "push",
    "receive-pack",
    "reflog",
    "refs",
    "remote",
    "send-pack",
    "symbolic-ref",
    "update-ref",
];

/// Whether a ref is a board, or one of the helper refs under `refs/board-*`.
pub(super) fn is_boards_own(name: &str) -> bool {
    name.starts_with("refs/board/") || name.starts_with("refs/board-")
}

/// Somebody else's lock file, for as long as it stays unchanged.
struct ForeignLock {
    modified: SystemTime,
    first_seen: Instant,
    /// The running processes that may hold it. None until they have been looked for.
    possible_holders: Option<Vec<Pid>>,
}

impl Repo {
    /// Waits for a ref's lock to go. If the ref is the board's own, a lock that a killed process
    /// left is removed.
    pub fn clear_lock(&self, name: &str) {
        if self.has_loose_refs && self.lock_path(name).exists() {
            let _ = self.wait_for_lock(name, Instant::now() + PATIENCE);
        }
    }

    /// Takes a ref's lock, waiting for it if need be.
    pub(super) fn lock_ref(&self, name: &str) -> Result<gix::lock::File> {
        let path = self.common_dir().join(name);
        let deadline = Instant::now() + PATIENCE;
        // With no lock in the way, only `git gc` pruning the folder is worth another try.
        let mut retries = 25;
        loop {
            let lock = gix::lock::File::acquire_to_update_resource(
                &path,
                Fail::Immediately,
                Some(self.common_dir().join("refs")),
                self.gix.refs.shared_repository_permissions,
            );
            if lock.is_ok() || retries == 0 {
                return lock.cannot(format_args!("lock {}", path.display()));
            }
            if self.lock_path(name).exists() {
                self.wait_for_lock(name, deadline)?;
            } else {
                retries -= 1;
                std::thread::sleep(Duration::from_millis(2));
            }
        }
    }

    fn lock_path(&self, name: &str) -> PathBuf {
        self.common_dir().join(name).with_added_extension("lock")
    }

    fn wait_for_lock(&self, name: &str, deadline: Instant) -> Result<()> {
        let path = self.lock_path(name);
        let modified_now = || fs::metadata(&path).and_then(|lock| lock.modified()).ok();
        let mut seen: Option<ForeignLock> = None;
        while let Some(modified) = modified_now() {
            if Instant::now() > deadline {
                let message = format!("{name} is locked, and a running git may hold the lock");
                return Err(Error::new(Code::Busy, message).hint(format!(
                    "try again when it has finished; if none is running, remove {}",
                    path.display()
                )));
            }
            seen.take_if(|lock| lock.modified != modified);
            let first_seen = Instant::now();
            let lock =
                seen.get_or_insert(ForeignLock { modified, first_seen, possible_holders: None });
            if !is_boards_own(name) || lock.first_seen.elapsed() < STALE_LOCK {
                std::thread::sleep(Duration::from_millis(2));
            } else if self.may_be_held(lock) {
                std::thread::sleep(Duration::from_millis(100));
            } else if modified_now() == Some(modified) {
                return match fs::remove_file(&path) {
                    Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
                    removed => removed.cannot(format_args!("remove {}", path.display())),
                };
            }
        }
        Ok(())
    }

    /// A process that starts after the first look cannot be the holder, so the list only shrinks.
    fn may_be_held(&self, lock: &mut ForeignLock) -> bool {
        let Some(running) = self.gits_that_lock_refs() else { return true };
        let holders = lock.possible_holders.get_or_insert_with(|| running.clone());
        holders.retain(|holder| running.contains(holder));
        !holders.is_empty()
    }

    /// The processes that may be changing this repository's refs. None if that cannot be told.
    fn gits_that_lock_refs(&self) -> Option<Vec<Pid>> {
        let details = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cmd(UpdateKind::Always)
            .with_cwd(UpdateKind::Always)
            .with_environ(UpdateKind::Always);
        let mut system = System::new().ok()?;
        if system.refresh_processes_specifics(ProcessesToUpdate::All, true, details) == 0 {
            return None;
        }
        let checkouts = self.worktrees().ok()?.into_iter().map(|worktree| worktree.path);
        let folders: Vec<_> = checkouts.chain([self.main_git_dir()]).collect();
        let mut gits: Vec<_> = system.processes().values().collect();
        gits.retain(|process| can_lock_refs(process.cmd()) && may_work_in(process, &folders));
        Some(gits.into_iter().map(Process::pid).collect())
    }
}

/// Whether a command line is that of one of the [`LOCKING_COMMANDS`].
fn can_lock_refs(words: &[impl AsRef<OsStr>]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let program = Path::new(program).file_stem().unwrap_or_default().to_string_lossy();
    if program != "git" {
        return program.strip_prefix("git-").is_some_and(|name| LOCKING_COMMANDS.contains(&name));
    }
    let mut arguments = arguments.iter().map(|word| word.as_ref().to_string_lossy());
    while let Some(word) = arguments.next() {
        if matches!(
            &*word,
            "-c" | "-C" | "--git-dir" | "--work-tree" | "--namespace" | "--config-env"
        ) {
            arguments.next();
        } else if !word.starts_with('-') {
            return LOCKING_COMMANDS.contains(&&*word);
        }
    }
    false
}

/// Whether a git process runs in one of `folders`, or was given a git directory there. Another
/// user's process does not show where it runs, and so may.
fn may_work_in(git: &Process, folders: &[PathBuf]) -> bool {
    let Some(cwd) = git.cwd() else { return true };
    let words: Vec<_> =
        git.cmd().iter().chain(git.environ()).map(|it| it.to_string_lossy()).collect();
    let mut places = vec![cwd.to_owned()];
    for (at, word) in words.iter().enumerate() {
        let joined = word.strip_prefix("--git-dir=").or(word.strip_prefix("GIT_DIR="));
        let separate = words.get(at + 1).filter(|_| word == "--git-dir").map(|next| &**next);
        places.extend(joined.or(separate).and_then(|git_dir| real_path(&cwd.join(git_dir))));
    }
    places.iter().any(|place| folders.iter().any(|folder| place.starts_with(folder)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("git fetch origin", true)]
    #[case("/usr/lib/git-core/git -C log -c a=b --no-pager update-ref --stdin", true)]
    #[case("git-receive-pack /srv/project.git", true)]
    #[case("git board note fetch", false)]
    #[case("git-board sync", false)]
    #[case("git -C fetch log", false)]
    #[case("vim push", false)]
    fn commands_that_can_lock_refs(#[case] line: &str, #[case] expected: bool) {
        assert_eq!(super::can_lock_refs(&line.split(' ').collect::<Vec<_>>()), expected);
    }
}
