//! Reading board commits.

use std::rc::Rc;

use crate::error::{Code, Error, Result};
use crate::git::{Oid, OidMap, OidSet, Repo};
use crate::model::limits;
use crate::model::message::Trailers;

pub struct LogCommit {
    pub parents: Vec<Oid>,
    pub message: Vec<u8>,
}

/// Reads board commits, and caches each until it has been folded.
pub struct LogReader<'a> {
    repo: &'a Repo,
    read: OidMap<Oid, Rc<LogCommit>>,
}

/// The part of another log that is new here.
pub struct IncomingLog {
    /// The commits that this clone has already, from which the new ones descend.
    pub boundary: OidSet,
    pub epoch: u32,
}

impl<'a> LogReader<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, read: OidMap::default() }
    }

    pub fn get(&mut self, id: Oid) -> Result<Rc<LogCommit>> {
        if let Some(commit) = self.read.get(&id) {
            return Ok(commit.clone());
        }
        let incomplete = |cause: Error| {
            Error::new(cause.code, format!("the board's history is incomplete: {cause}"))
                .hint("`git board sync` fetches the rest")
        };
        if self.repo.size(id).map_err(incomplete)? > limits::COMMIT as u64 {
            return Err(limits::too_large(&format!("board's commit {id}"), limits::COMMIT)
                .hint("another program wrote it; move the ref that has it back to its parent"));
        }
        let (parents, message) = self.repo.parents_and_message(id).map_err(incomplete)?;
        let commit = Rc::new(LogCommit { parents, message });
        self.read.insert(id, commit.clone());
        Ok(commit)
    }

    /// A commit's message, which the reader then forgets.
    pub fn take_message(&mut self, id: Oid) -> Result<Vec<u8>> {
        let commit = self.get(id)?;
        self.read.remove(&id);
        Ok(Rc::try_unwrap(commit).map_or_else(|shared| shared.message.clone(), |own| own.message))
    }

    /// Reads from `tip` down to the commits that `is_indexed`, and refuses a history that is not a
    /// board's.
    pub fn read_incoming(
        &mut self,
        tip: Oid,
        is_indexed: impl Fn(Oid) -> Result<bool>,
    ) -> Result<IncomingLog> {
        let mut incoming = IncomingLog { boundary: OidSet::default(), epoch: 0 };
        let mut todo = vec![tip];
        let mut seen = OidSet::default();
        let mut is_board = false;
        while let Some(id) = todo.pop() {
            if !seen.insert(id) {
                continue;
            }
            if is_indexed(id)? {
                incoming.boundary.insert(id);
                continue;
            }
            let commit = self.get(id)?;
            is_board =
                is_board || memchr::memmem::find(&commit.message, b"\nBoard-Format: ").is_some();
            incoming.epoch = incoming.epoch.max(Trailers::parse(&commit.message).epoch);
            todo.extend(&commit.parents);
        }
        if !is_board && incoming.boundary.is_empty() {
            return Err(Error::new(Code::Remote, "the remote's ref holds code, not a board")
                .hint("point `board.remoteRef` at a ref that nothing else uses"));
        }
        Ok(incoming)
    }
}
