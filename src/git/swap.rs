//! Moving refs: the compare-and-swap that is the board's write lock.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::ref_lock::is_boards_own;

use super::{Oid, Repo, Signature};
use crate::disk;
use crate::error::{Code, Context, Error, Result};

/// How long `git update-ref` is tried again while another process has the lock.
const RETRY_FOR: Duration = Duration::from_secs(2);
/// How long one `git update-ref` may take, with its hooks.
const GIT_LIMIT: Duration = Duration::from_secs(60);

/// A ref that has moved, which other processes can see already.
///
/// Dropping this syncs the ref's folder to disk, which makes the move survive a power cut. That is
/// slow, so a writer can release its lock first.
#[derive(Default)]
pub struct Swapped {
    folder: Option<PathBuf>,
    /// Keeps the ref's old file open, so that the cost of freeing it also comes after the swap.
    _replaced: Option<fs::File>,
}

impl Drop for Swapped {
    fn drop(&mut self) {
        // The swap has happened, so this is no longer a failure to report.
        let _ = self.folder.as_ref().map(|folder| fs::File::open(folder)?.sync_all());
    }
}

impl Repo {
    /// As [`Self::begin_swap`], but durable on return. Says whether the ref moved.
    pub fn swap_ref(
        &self,
        name: &str,
        old: Option<Oid>,
        new: Oid,
        log: Option<(&Signature, &str)>,
    ) -> Result<bool> {
        Ok(self.begin_swap(name, old, new, log)?.is_some())
    }

    /// Points `name` at `new` if it still points at `old`. With `log`, it gets a reflog entry.
    ///
    /// A ref of the user's is moved by git, which runs their hooks and respects their locks.
    pub fn begin_swap(
        &self,
        name: &str,
        old: Option<Oid>,
        new: Oid,
        log: Option<(&Signature, &str)>,
    ) -> Result<Option<Swapped>> {
        let old_hex = old.unwrap_or(Oid::null(new.kind())).to_string();
        if !self.has_loose_refs || !is_boards_own(name) {
            let message = log.map(|(_, message)| message);
            let has_moved = self.swap_with_git(name, old, &old_hex, new, message)?;
            return Ok(has_moved.then(Swapped::default));
        }
        // gix's own ref transaction also takes `packed-refs.lock`. That fails during `git gc`, and
        // a kill would leave it in the way of the user's commands. One loose ref needs one lock.
        let path = self.common_dir().join(name);
        let mut lock = self.lock_ref(name)?;
        if self.read_ref(name)? != old {
            return Ok(None);
        }
        // Windows will not replace a file that is open.
        let replaced = if cfg!(unix) { fs::File::open(&path).ok() } else { None };
        let write = || {
            lock.with_mut(|file| {
                file.write_all(format!("{new}\n").as_bytes()).and_then(|()| disk::write_out(file))
            })?;
            if let Some((by, message)) = log {
                self.append_reflog(name, &format!("{old_hex} {new} {}\t{message}\n", by.as_str()))?;
            }
            lock.commit().map_err(|failure| failure.error)
        };
        write().cannot(format_args!("update {name}"))?;
        Ok(Some(Swapped { folder: Some(path.with_file_name("")), _replaced: replaced }))
    }

    /// Overwrites a ref that cannot be read, or that still names the `broken` commit.
    pub fn restore_ref(&self, name: &str, broken: Option<Oid>, whole: Oid) -> Result<()> {
        if !self.has_loose_refs {
            return self.git_line(&["update-ref", name, &whole.to_string()]).map(drop);
        }
        let mut lock = self.lock_ref(name)?;
        if self.read_ref(name).ok().flatten() == broken {
            lock.with_mut(|file| writeln!(file, "{whole}").and_then(|()| file.sync_data()))
                .and_then(|()| lock.commit().map_err(|failure| failure.error))
                .cannot(format_args!("restore {name}"))?;
            // `git fsck` objects to a reflog that names a lost commit.
            let keep = ["--expire=never", "--expire-unreachable=never"];
            self.git_line(&[&["reflog", "expire", "--stale-fix"][..], &keep, &[name]].concat())?;
        }
        Ok(())
    }

    fn append_reflog(&self, name: &str, line: &str) -> std::io::Result<()> {
        let path = self.common_dir().join("logs").join(name);
        let mut file = match fs::File::options().append(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.create_dir(&path.with_file_name(""))?;
                let file = fs::File::options().append(true).create(true).open(&path)?;
                self.share(&path).map(|()| file)?
            }
            opened => opened?,
        };
        file.write_all(line.as_bytes())
    }

    fn swap_with_git(
        &self,
        name: &str,
        old: Option<Oid>,
        old_hex: &str,
        new: Oid,
        message: Option<&str>,
    ) -> Result<bool> {
        let new_hex = new.to_string();
        let mut args =
            vec!["-c", "core.fsync=reference", "-c", "reftable.lockTimeout=5000", "update-ref"];
        args.extend(message.into_iter().flat_map(|message| ["--create-reflog", "-m", message]));
        args.extend([name, &new_hex, old_hex]);
        // Git before 2.48 does not wait for the table's lock.
        let began = Instant::now();
        loop {
            // A deadline gives git its own process group. If this process is killed, git then
            // finishes, and does not leave the table of all refs locked.
            let reply = self.capture(self.git().args(&args), Some(began + GIT_LIMIT))?;
            let now = match &reply {
                Some(reply) if reply.success => return Ok(true),
                _ => self.read_ref(name)?,
            };
            if now != old {
                return Ok(reply.is_none() && now == Some(new));
            }
            let error = reply.map_or("git did not finish".into(), |r| r.stderr.trim().to_owned());
            if began.elapsed() > RETRY_FOR || !error.contains("lock") {
                return Err(Error::new(Code::Git, format!("cannot update {name}: {error}")));
            }
        }
    }

    pub fn clear_reflog(&self, name: &str) -> Result<()> {
        self.git_line(&["reflog", "expire", "--expire=all", name]).map(drop)
    }

    pub fn delete_refs(&self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let input: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        self.git_with_input(&["update-ref", "--no-deref", "--stdin"], input.as_bytes()).map(drop)
    }
}
