//! A worktree's name on the board: random, so that it tells other clones nothing about this machine.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::error::{Context, Result};
use crate::git::Repo;
use crate::model::token;

/// Holds the name, then the git directory in which it was given.
pub const FILE: &str = "board-worktree";

fn read(git_dir: &Path) -> Option<(String, String)> {
    let text = fs::read_to_string(git_dir.join(FILE)).ok()?;
    let (name, home) = text.split_once('\n')?;
    Some((name.to_owned(), home.to_owned()))
}

/// The name of the worktree with this git directory, if it has written to a board.
///
/// A moved repository keeps its name. A copy whose original is still there does not.
pub fn name(git_dir: &Path) -> Option<String> {
    let (name, home) = read(git_dir)?;
    let home = Path::new(&home);
    let is_copy = home != git_dir
        && read(home).is_some_and(|(original, _)| original == name)
        && fs::canonicalize(home).ok() != fs::canonicalize(git_dir).ok();
    (!is_copy).then_some(name)
}

/// This worktree's name, which the first call chooses.
pub fn ensure_name(repo: &Repo, entropy: &[u8]) -> Result<String> {
    name(repo.git_dir()).map_or_else(|| give_name(repo, &token(&[b"worktree", entropy])), Ok)
}

/// Names a worktree that has no name, and returns the one that it ends up with.
pub fn give_name(repo: &Repo, fresh: &str) -> Result<String> {
    let git_dir = repo.git_dir();
    let path = git_dir.join(FILE);
    let create = || {
        if path.exists() && name(git_dir).is_none() {
            fs::remove_file(&path)
                .or_else(|e| if e.kind() == ErrorKind::NotFound { Ok(()) } else { Err(e) })?;
        }
        let mut draft = repo.draft_in(git_dir, ".")?;
        write!(draft, "{fresh}\n{}", git_dir.display())?;
        draft.as_file().sync_data()?;
        // Of several first commands at once, one names the worktree for all.
        match draft.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
            _ => Ok(()),
        }
    };
    create().cannot(format_args!("write to {}", git_dir.display()))?;
    Ok(name(git_dir).unwrap_or_else(|| fresh.to_owned()))
}
