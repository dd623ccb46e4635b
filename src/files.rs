//! Removing files, and telling when they changed. No function here follows a symbolic link.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::error::{Context, Result};

pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// What is directly in a folder. Nothing, if that cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// `path` and all that is below it, each folder before its content.
pub fn walk(path: &Path) -> WalkDir {
    WalkDir::new(path).follow_root_links(false)
}

/// Removes a file, or a folder with all that is in it, even if that is read-only. It need not exist.
pub fn remove_all(path: &Path) -> Result<()> {
    let remove = || {
        let removed =
            if is_folder(path) { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        removed.or_else(|cause| match cause.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(()),
            _ => Err(cause),
        })
    };
    remove()
        .or_else(|_| {
            #[cfg(unix)]
            open_up(path);
            remove()
        })
        .cannot(format_args!("remove {}", path.display()))
}

/// Lets the owner empty every folder at or below `path`. Go's module cache, for one, is read-only.
#[cfg(unix)]
fn open_up(path: &Path) {
    if is_folder(path) {
        let _ = fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        children(path).iter().for_each(|child| open_up(child));
    }
}

/// When a file last changed. On Unix a program cannot set this time, as it can the modification
/// time.
fn changed_at(file: &Metadata) -> Option<SystemTime> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let since_epoch =
            Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
        Some(SystemTime::UNIX_EPOCH + since_epoch)
    }
    #[cfg(not(unix))]
    file.modified().ok()
}

/// A time by the clock of the file system that holds `folder`. Whatever changes from now on has
/// this time or a later one. Unless that clock is very coarse, all earlier changes are before it.
pub fn mark_time(folder: &Path) -> Result<SystemTime> {
    const LONGEST_TICK_IN_MILLIS: usize = 20;
    let read_clock = || {
        let probe = tempfile::tempfile_in(folder).and_then(|file| file.metadata()?.modified());
        probe.cannot(format_args!("write to {}", folder.display()))
    };
    let first = read_clock()?;
    for _ in 0..LONGEST_TICK_IN_MILLIS {
        let now = read_clock()?;
        if now > first {
            return Ok(now);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(first)
}

/// Whether this one file or folder has changed since a [`mark_time`], or is gone.
pub fn has_changed(path: &Path, since: SystemTime) -> bool {
    let changed = path.symlink_metadata().ok().and_then(|file| changed_at(&file));
    changed.is_none_or(|changed| changed >= since)
}

/// As [`has_changed`], for anything at or below `path`.
pub fn has_any_changed(path: &Path, since: SystemTime) -> bool {
    walk(path).into_iter().any(|entry| entry.map_or(true, |it| has_changed(it.path(), since)))
}

/// Removes the files at or below `path` that have changed since a [`mark_time`], and the changed
/// folders that this leaves empty.
pub fn remove_changed(path: &Path, since: SystemTime) -> Result<()> {
    for entry in walk(path).contents_first(true).into_iter().flatten() {
        if !has_changed(entry.path(), since) {
            continue;
        }
        if entry.file_type().is_dir() {
            // This fails if older files are left in it.
            let _ = fs::remove_dir(entry.path());
        } else {
            remove_all(entry.path())?;
        }
    }
    Ok(())
}
