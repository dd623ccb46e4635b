//! The ref that names a board's newest commit.
//!
//! That is `refs/board/NAME`, unless a fetch refspec covers that ref, as a mirror's does. There
//! `git fetch` overwrites it and `git fetch --prune` deletes it, unpublished events and all. So in
//! such a clone the board's own ref is `refs/board-kept/NAME`, which a negative refspec shields.
//! `refs/board/NAME` is then a copy, and whatever a fetch puts there is joined like any other log.

use std::rc::Rc;

use super::local::idle;
use crate::error::Result;
use crate::git::{Oid, Repo, Signature, Swapped};

/// The namespace of the boards that a fetch must not touch.
pub const KEPT: &str = "refs/board-kept/";
/// All the refs that stay in one clone: kept boards, pins and tracking refs.
const LOCAL_REFS: &str = "refs/board-*";

#[derive(Clone)]
pub struct BoardRef {
    repo: Rc<Repo>,
    name: String,
    /// `refs/board/NAME`, which is usually `name` too.
    public: String,
}

impl BoardRef {
    pub fn new(repo: Rc<Repo>, board: &str) -> Self {
        let public = format!("refs/board/{board}");
        let is_fetched_into = |remote: &String| repo.fetched_into(remote, &public).is_some();
        let is_exposed = repo.remotes().iter().any(is_fetched_into);
        let name = if is_exposed { format!("{KEPT}{board}") } else { public.clone() };
        Self { repo, name, public }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn public_name(&self) -> &str {
        &self.public
    }

    pub fn is_kept_apart(&self) -> bool {
        self.name != self.public
    }

    /// Its commit. None where there is no board.
    pub fn read(&self) -> Result<Option<Oid>> {
        self.repo.read_ref(&self.name).or_else(|torn| self.recover().ok_or(torn).map(Some))
    }

    /// Moves the ref from `old` to `new`, unless it has moved already.
    pub fn begin_swap(
        &self,
        old: Option<Oid>,
        new: Oid,
        log: (&Signature, &str),
    ) -> Result<Option<Swapped>> {
        if self.is_kept_apart() && old.is_none() {
            self.shield()?;
        }
        // Before the swap, in case this process is killed, and after it, for a mark made meanwhile.
        idle::unmark_all(&self.repo);
        let swapped = self.repo.begin_swap(&self.name, old, new, Some(log))?;
        idle::unmark_all(&self.repo);
        if self.is_kept_apart() && swapped.is_some() {
            // The write stands without the copy, and the next command tries again.
            let _ = self.update_copy(old, new);
        }
        Ok(swapped)
    }

    /// Begins to keep the board apart, unless that has begun. `last_seen` gives the tip that this
    /// clone last read, which a fetch may have overwritten since.
    pub fn keep_apart(&mut self, last_seen: impl FnOnce() -> Option<Oid>) -> Result<()> {
        let has_begun = self.read()?.is_some();
        let tip =
            if has_begun { None } else { last_seen().or(self.repo.read_ref(&self.public)?) };
        if !has_begun && tip.is_none() {
            return Ok(());
        }
        let shielded = self.shield();
        if let Some(tip) = tip
            && shielded.and_then(|()| self.repo.swap_ref(&self.name, None, tip, None)).is_err()
        {
            // A clone that cannot be written can still be read, and has nothing to lose.
            self.name = self.public.clone();
        }
        Ok(())
    }

    /// Keeps `git fetch` from overwriting or pruning the refs that stay in this clone.
    fn shield(&self) -> Result<()> {
        for remote in self.repo.remotes() {
            let Some(source) = self.repo.fetched_into(&remote, LOCAL_REFS) else { continue };
            let key = format!("remote.{remote}.fetch");
            let refspec = format!("^{source}");
            if !self.repo.config_all(&key).contains(&refspec) {
                self.repo.configure(&[
                    "--fixed-value",
                    "--replace-all",
                    &key,
                    &refspec,
                    &refspec,
                ])?;
            }
        }
        Ok(())
    }

    /// Whether a fetch refspec  is one that was added to shield this clone's refs.
    pub fn is_shield(refspec: &str) -> bool {
        refspec.starts_with('^') && refspec.ends_with("board-*")
    }

    /// Moves the copy from `old` to `new`, unless a fetch has put something else there.
    pub fn update_copy(&self, old: Option<Oid>, new: Oid) -> Result<()> {
        let copy = self.repo.read_ref(&self.public)?;
        if copy != Some(new) && (copy.is_none() || copy == old) {
            self.repo.swap_ref(&self.public, copy, new, None)?;
        }
        Ok(())
    }

    /// After a power cut has torn the ref or emptied its commit, goes back to the reflog's last whole one.
    pub fn recover(&self) -> Option<Oid> {
        let Self { repo, name, .. } = self;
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
