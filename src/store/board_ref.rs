//! The ref that names a board's newest commit.

use std::rc::Rc;

use crate::error::Result;
use crate::git::{Oid, Repo};

#[derive(Clone)]
pub struct BoardRef {
    repo: Rc<Repo>,
    name: String,
}

impl BoardRef {
    pub fn new(repo: Rc<Repo>, board: &str) -> Self {
        Self { repo, name: format!("refs/board/{board}") }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its commit. None where there is no board.
    pub fn read(&self) -> Result<Option<Oid>> {
        self.repo.read_ref(&self.name).or_else(|torn| self.recover().ok_or(torn).map(Some))
    }

    /// After a power cut has torn the ref or emptied its commit, goes back to the reflog's last whole one.
    pub fn recover(&self) -> Option<Oid> {
        let Self { repo, name } = self;
        let broken = repo.read_ref(name).ok().flatten();
        let mut newest_first = repo.reflog(name).ok()??.into_iter().rev().map(|entry| entry.new);
        let whole = newest_first.find(|&commit| {
            !repo.discard_if_empty(commit) && repo.parents_and_message(commit).is_ok()
        })?;
        // Where nothing can be written, the board can still be read.
        let _ = repo.restore_ref(name, broken, whole);
        Some(whole)
    }
}
