//! A worktree's name on the board: random, so that it tells other clones nothing about this machine.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::{Context, Result};
use crate::git::Repo;
use crate::model::{Card, CardId, Event, token};

/// Holds the name, a newline, and the git directory in which the name was given. A NUL and
/// [`Names::earlier`] as JSON may follow.
pub const FILE: &str = "board-worktree";

/// The names under which one worktree writes.
///
/// Most worktrees have one name for life. One that finds a copy of itself using that name takes
/// another, and goes on using the old one only for the cards that it had claimed.
#[derive(Clone, Debug, PartialEq)]
pub struct Names {
    pub current: String,
    /// The cards that it claimed under an earlier name, each with that name.
    pub earlier: BTreeMap<CardId, String>,
}

impl Names {
    pub fn new(name: String) -> Self {
        Self { current: name, earlier: BTreeMap::new() }
    }

    /// The name in this worktree's events about a card, or about none.
    pub fn on(&self, card: Option<&CardId>) -> &str {
        card.and_then(|card| self.earlier.get(card)).unwrap_or(&self.current)
    }

    /// Whether the card's claim belongs to this worktree.
    pub fn holds(&self, card: &Card) -> bool {
        card.is_claimed_in(Some(self.on(Some(&card.id))))
    }

    /// Whether an event has the name that this worktree would have given it.
    pub fn is_named_in(&self, event: &Event) -> bool {
        event.worktree.as_deref() == Some(self.on(event.card.as_ref()))
    }
}

/// The names, and the git directory in which they were given.
fn read(git_dir: &Path) -> Option<(Names, String)> {
    let text = fs::read_to_string(git_dir.join(FILE)).ok()?;
    let (name, rest) = text.split_once('\n')?;
    let mut names = Names::new(name.to_owned());
    let Some((home, earlier)) = rest.split_once('\0') else {
        return Some((names, rest.to_owned()));
    };
    names.earlier = serde_json::from_str(earlier).unwrap_or_default();
    Some((names, home.to_owned()))
}

/// The names of the worktree with this git directory, if it has written to a board.
///
/// A moved repository keeps them. A copy whose original is still there does not.
pub fn names(git_dir: &Path) -> Option<Names> {
    let (names, home) = read(git_dir)?;
    let home = Path::new(&home);
    let is_copy = home != git_dir
        && read(home).is_some_and(|(original, _)| original.current == names.current)
        && dunce::canonicalize(home).ok() != dunce::canonicalize(git_dir).ok();
    (!is_copy).then_some(names)
}

/// Whether the card's claim belongs to the worktree with this git directory.
pub fn holds(git_dir: &Path, card: &Card) -> bool {
    names(git_dir).is_some_and(|names| names.holds(card))
}

/// This worktree's names. The first call chooses one.
pub fn ensure_name(repo: &Repo, entropy: &[u8]) -> Result<Names> {
    names(repo.git_dir()).map_or_else(|| give_name(repo, &token(&[b"worktree", entropy])), Ok)
}

/// Names a worktree that has no name, and returns the names that it ends up with.
pub fn give_name(repo: &Repo, fresh: &str) -> Result<Names> {
    let git_dir = repo.git_dir();
    let path = git_dir.join(FILE);
    let fresh = Names::new(fresh.to_owned());
    let create = || {
        if path.exists() && names(git_dir).is_none() {
            fs::remove_file(&path)
                .or_else(|e| if e.kind() == ErrorKind::NotFound { Ok(()) } else { Err(e) })?;
        }
        // Of several first commands at once, one names the worktree for all.
        match draft(repo, git_dir, &fresh)?.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
            _ => Ok(()),
        }
    };
    create().cannot(format_args!("write to {}", git_dir.display()))?;
    Ok(names(git_dir).unwrap_or(fresh))
}

/// Gives a worktree that has no claim left the name under which a new one was made for it.
pub fn replace_name(repo: &Repo, fresh: &str) -> Result<()> {
    rename(repo, repo.git_dir(), &Names::new(fresh.to_owned()))
}

/// Replaces the names of any of the repository's worktrees. The caller has the board's write lock.
pub(in crate::store) fn rename(repo: &Repo, git_dir: &Path, names: &Names) -> Result<()> {
    let replace = || io::Result::Ok(draft(repo, git_dir, names)?.persist(git_dir.join(FILE))?);
    replace().map(drop).cannot(format_args!("write to {}", git_dir.display()))
}

fn draft(repo: &Repo, git_dir: &Path, names: &Names) -> io::Result<NamedTempFile> {
    let mut draft = repo.draft_in(git_dir, ".")?;
    write!(draft, "{}\n{}", names.current, git_dir.display())?;
    if !names.earlier.is_empty() {
        write!(draft, "\0{}", serde_json::to_string(&names.earlier)?)?;
    }
    draft.as_file().sync_data()?;
    Ok(draft)
}
