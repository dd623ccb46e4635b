//! Reading board commits.

use std::rc::Rc;

use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Oid, OidMap, OidSet, Repo};
use crate::model::limits;
use crate::model::message::{self, Trailers};

pub struct LogCommit {
    pub parents: Vec<Oid>,
    pub message: Vec<u8>,
    /// The commit is over the size limit, and `message` only stands in for its own.
    pub is_oversized: bool,
}

/// What an oversized commit is read as: one malformed line, which the fold skips and counts.
pub fn stand_in(id: Oid) -> String {
    format!("oversized\n\n{{\"oversized\":\"{id}\"}}\n")
}

pub fn read_commit(repo: &Repo, id: Oid) -> Result<LogCommit> {
    let is_oversized = repo.size(id)? > limits::COMMIT as u64;
    let (parents, message) = if is_oversized {
        (repo.parents_of_huge(id)?, stand_in(id).into_bytes())
    } else {
        repo.parents_and_message(id)?
    };
    Ok(LogCommit { parents, message, is_oversized })
}

/// The commits up to `tip` in the order in which they are folded, without those that `is_known`
/// and their history.
pub fn fold_order_until(
    repo: &Repo,
    tip: Oid,
    is_known: impl Fn(Oid) -> Result<bool>,
) -> Result<Vec<Oid>> {
    let mut order = Vec::new();
    let mut seen = OidSet::default();
    let mut stack = vec![(tip, false)];
    while let Some((id, are_parents_listed)) = stack.pop() {
        if are_parents_listed {
            order.push(id);
        } else if seen.insert(id) && !is_known(id)? {
            let parents = read_commit(repo, id)?.parents;
            stack.push((id, true));
            stack.extend(parents.into_iter().rev().map(|parent| (parent, false)));
        }
    }
    Ok(order)
}

/// Reads board commits, and caches each until it has been folded.
pub struct LogReader<'a> {
    repo: &'a Repo,
    read: OidMap<Oid, Rc<LogCommit>>,
}

/// The part of another log that is new here.
#[derive(Default)]
pub struct IncomingLog {
    /// The new commits, in no useful order.
    pub commits: Vec<Oid>,
    /// One of them may have a `redact` event.
    pub has_redaction: bool,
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
        let commit = Rc::new(read_commit(self.repo, id).map_err(incomplete)?);
        self.read.insert(id, commit.clone());
        Ok(commit)
    }

    /// A commit's message, which the reader then forgets.
    pub fn take_message(&mut self, id: Oid) -> Result<Vec<u8>> {
        let commit = self.get(id)?;
        self.read.remove(&id);
        Ok(Rc::try_unwrap(commit).map_or_else(|shared| shared.message.clone(), |own| own.message))
    }

    /// Reads from `tip` down to the commits that are indexed, and refuses a history that is not a
    /// board's. `indexed_epoch` gives the epoch of a commit that is indexed.
    pub fn read_incoming(
        &mut self,
        tip: Oid,
        indexed_epoch: impl Fn(Oid) -> Result<Option<u32>>,
    ) -> Result<IncomingLog> {
        if none_if_unknown(self.repo.is_commit(tip))? == Some(false) {
            return Err(not_a_board("no commit"));
        }
        let mut incoming = IncomingLog::default();
        let mut todo = vec![tip];
        let mut seen = OidSet::default();
        let mut is_board = false;
        while let Some(id) = todo.pop() {
            if !seen.insert(id) {
                continue;
            }
            if let Some(epoch) = indexed_epoch(id)? {
                // A commit that another program wrote may not repeat the epoch.
                incoming.epoch = incoming.epoch.max(epoch);
                incoming.boundary.insert(id);
                continue;
            }
            let commit = self.get(id)?;
            is_board =
                is_board || memchr::memmem::find(&commit.message, b"\nBoard-Format: ").is_some();
            incoming.epoch = incoming.epoch.max(Trailers::parse(&commit.message).epoch);
            incoming.commits.push(id);
            incoming.has_redaction |= message::may_have_redaction(&commit.message);
            if incoming.has_redaction {
                // What comes before a redaction may be a copy of the whole log.
                self.read.remove(&id);
            }
            todo.extend(&commit.parents);
        }
        if !is_board && incoming.boundary.is_empty() {
            return Err(not_a_board("code"));
        }
        Ok(incoming)
    }
}

fn not_a_board(content: &str) -> Error {
    Error::new(Code::Remote, format!("the remote's ref holds {content}, not a board")).hint(
        "point `board.remoteRef` at a ref that nothing else uses; \
         or if that ref was pushed by mistake, delete it there and sync again",
    )
}
