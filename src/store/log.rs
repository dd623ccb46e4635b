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

/// Whether a commit's message has the trailer that every version of this program writes.
pub fn is_of_a_board(message: &[u8]) -> bool {
    memchr::memmem::find(message, b"\nBoard-Format: ").is_some()
}

/// A commit, as a walk from some tip has reached it.
#[derive(Clone, Copy)]
pub struct WalkedCommit {
    pub id: Oid,
    /// It is on that tip's first-parent line.
    pub is_first_parent: bool,
}

/// The commits up to `tip` in the order in which they are folded.
///
/// `visit` gives a commit's parents and a value to list with it, or else leaves out the commit and its
/// history. It sees the whole first-parent line, newest first, before any other commit.
pub fn fold_order<T>(
    tip: Oid,
    mut visit: impl FnMut(WalkedCommit) -> Result<Option<(Vec<Oid>, T)>>,
) -> Result<Vec<(WalkedCommit, T)>> {
    let mut order = Vec::new();
    let mut seen = OidSet::default();
    // A commit that has been visited has its value, and waits here until its parents are listed.
    let mut stack = vec![(WalkedCommit { id: tip, is_first_parent: true }, None)];
    while let Some((commit, value)) = stack.pop() {
        if let Some(value) = value {
            order.push((commit, value));
        } else if seen.insert(commit.id)
            && let Some((parents, value)) = visit(commit)?
        {
            stack.push((commit, Some(value)));
            for (place, id) in parents.into_iter().enumerate().rev() {
                let is_first_parent = commit.is_first_parent && place == 0;
                stack.push((WalkedCommit { id, is_first_parent }, None));
            }
        }
    }
    Ok(order)
}

/// As [`fold_order`], without the commits that `is_known` and their history.
pub fn fold_order_until(
    repo: &Repo,
    tip: Oid,
    is_known: impl Fn(Oid) -> Result<bool>,
) -> Result<Vec<Oid>> {
    let order = fold_order(tip, |WalkedCommit { id, .. }| {
        Ok(if is_known(id)? { None } else { Some((read_commit(repo, id)?.parents, ())) })
    })?;
    Ok(order.into_iter().map(|(commit, ())| commit.id).collect())
}

/// Is told how many of how many commits have been folded. The total grows while they are counted.
pub type FoldProgress = Rc<dyn Fn(usize, usize)>;

/// How many commits a [`LogReader`] keeps in memory. With glibc's allocator, each loose commit that
/// is kept also strands the 50 kB in which it was inflated.
const CACHED_COMMITS: usize = 256;
const CACHED_BYTES: usize = 2 << 20;

/// Reads board commits. It caches the first few hundred, which in most syncs are all that it reads.
pub struct LogReader<'a> {
    pub repo: &'a Repo,
    pub progress: FoldProgress,
    cached: OidMap<Oid, Rc<LogCommit>>,
    cached_bytes: usize,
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
    pub fn new(repo: &'a Repo, progress: FoldProgress) -> Self {
        Self { repo, progress, cached: OidMap::default(), cached_bytes: 0 }
    }

    pub fn get(&mut self, id: Oid) -> Result<Rc<LogCommit>> {
        if let Some(commit) = self.cached.get(&id) {
            return Ok(commit.clone());
        }
        let incomplete = |cause: Error| {
            Error::new(cause.code, format!("the board's history is incomplete: {cause}"))
                .hint("`git board sync` fetches the rest")
        };
        let commit = Rc::new(read_commit(self.repo, id).map_err(incomplete)?);
        if !self.is_full() {
            self.cached.insert(id, commit.clone());
            self.cached_bytes += commit.message.len();
            if self.is_full() {
                self.repo.read_sparingly();
            }
        }
        Ok(commit)
    }

    /// Whether it has read as much as it keeps.
    pub fn is_full(&self) -> bool {
        self.cached.len() >= CACHED_COMMITS || self.cached_bytes >= CACHED_BYTES
    }

    /// Refuses a history that is not a board's.
    pub fn require_board(&mut self, tip: Oid) -> Result<()> {
        self.require_commit(tip)?;
        let mut todo = vec![tip];
        let mut seen = OidSet::default();
        while let Some(id) = todo.pop() {
            let commit = self.get(id)?;
            if is_of_a_board(&commit.message) {
                return Ok(());
            }
            todo.extend(commit.parents.iter().filter(|&&parent| seen.insert(parent)));
        }
        Err(not_a_board("code"))
    }

    fn require_commit(&self, tip: Oid) -> Result<()> {
        if none_if_unknown(self.repo.is_commit(tip))? == Some(false) {
            return Err(not_a_board("no commit"));
        }
        Ok(())
    }

    /// Reads from `tip` down to the commits that are indexed, and refuses a history that is not a
    /// board's. `indexed_epoch` gives the epoch of a commit that is indexed.
    pub fn read_incoming(
        &mut self,
        tip: Oid,
        indexed_epoch: impl Fn(Oid) -> Result<Option<u32>>,
    ) -> Result<IncomingLog> {
        self.require_commit(tip)?;
        let mut incoming = IncomingLog::default();
        let mut todo = vec![tip];
        let mut seen = OidSet::default();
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
            incoming.epoch = incoming.epoch.max(Trailers::parse(&commit.message).epoch);
            incoming.commits.push(id);
            incoming.has_redaction |= message::may_have_redaction(&commit.message);
            todo.extend(&commit.parents);
        }
        if incoming.boundary.is_empty() {
            self.require_board(tip)?;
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
