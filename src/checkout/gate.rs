//! The checkouts in which gates run.

use std::time::SystemTime;

use super::pool::Slot;
use super::untracked::{self, Untracked};
use super::{cargo, setup};
use crate::error::Result;
use crate::evidence::Echo;
use crate::files::{has_any_changed, mark_time, remove_changed};
use crate::git::{Entry, Oid, Repo};
use crate::model::RepoPath;
use crate::model::checkout::CheckoutPolicy;
use crate::store::local::LocalFile;
use crate::store::local::checkouts::{SetupRun, SlotState, slot_state};

/// A checkout that holds exactly one commit and is set up, for this process alone.
///
/// Its only untracked files are caches, and what `setup` made. Of what gates wrote into the caches,
/// it has only that of the uses which ended with [`Self::keep_caches`]. So a commit that fails, or
/// a run that is killed, leaves nothing for a later one.
pub struct Checkout<'a> {
    own: &'a Repo,
    policy: &'a CheckoutPolicy,
    echo: Echo,
    slot: Slot,
    repo: Repo,
    /// It has caches from an earlier use.
    is_warm: bool,
    /// It is removed after this use.
    is_temporary: bool,
}

impl<'a> Checkout<'a> {
    /// One of the kept checkouts of `own`, at `commit`. A new one is made if all are in use.
    ///
    /// If `setup` fails, the error has the code `Setup`.
    pub fn kept(
        own: &'a Repo,
        policy: &'a CheckoutPolicy,
        commit: Oid,
        echo: Echo,
    ) -> Result<Self> {
        Self::new(own, policy, commit, echo, false)
    }

    /// As [`Self::kept`], but made from nothing, and removed afterwards.
    pub fn cold(
        own: &'a Repo,
        policy: &'a CheckoutPolicy,
        commit: Oid,
        echo: Echo,
    ) -> Result<Self> {
        Self::new(own, policy, commit, echo, true)
    }

    fn new(
        own: &'a Repo,
        policy: &'a CheckoutPolicy,
        commit: Oid,
        echo: Echo,
        is_temporary: bool,
    ) -> Result<Self> {
        let slot = Slot::take(own, if is_temporary { "cold" } else { "" })?;
        if is_temporary {
            slot.empty(own)?;
        }
        let (repo, files) = write_files(own, &slot, commit)?;
        let mut checkout = Self { own, policy, echo, slot, repo, is_warm: false, is_temporary };
        checkout.ready(commit, &files)?;
        Ok(checkout)
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// Whether it has caches from an earlier use, which may be why a gate fails.
    pub fn is_warm(&self) -> bool {
        self.is_warm
    }

    /// Begins another use, at `commit`.
    pub fn switch(&mut self, commit: Oid) -> Result<()> {
        let (repo, files) = write_files(self.own, &self.slot, commit)?;
        self.repo = repo;
        self.ready(commit, &files)
    }

    /// Ends a use in which the gates passed. What they wrote into the caches stays.
    pub fn keep_caches(self) -> Result<()> {
        update_state(self.own, &self.slot, |state| state.unproven_since = None)
    }

    /// Ends a use that has shown the caches to be unsound. The next one begins without any.
    pub fn discard_caches(self) {
        self.state().remove();
    }

    fn state(&self) -> LocalFile<'_, SlotState> {
        slot_state(self.own, &self.slot.folder)
    }

    /// Clears away what the last use left, and runs `setup` if that is due.
    fn ready(&mut self, commit: Oid, files: &[(RepoPath, Entry)]) -> Result<()> {
        let mut untracked = Untracked::find(&self.repo, self.policy)?;
        let last_use = self.state().load();
        // If we are killed from here on, or `setup` fails, the next use trusts nothing.
        self.state().remove();
        if last_use.is_none() {
            untracked.others.append(&mut untracked.caches);
        }
        let SlotState { unproven_since, setup: mut last_setup, .. } = last_use.unwrap_or_default();

        let inputs = setup::inputs(self.policy, files);
        let is_outdated = |run: &mut SetupRun| {
            run.inputs != inputs || !self.is_intact(run, &untracked, unproven_since)
        };
        if let Some(outdated) = last_setup.take_if(is_outdated) {
            // Run over its old output, a set-up would leave dependencies that are no longer listed.
            for cache in untracked.caches.extract_if(.., |cache| outdated.made.contains(cache)) {
                untracked.others.push(cache);
            }
        }
        let is_from_setup = |path: &&RepoPath| last_setup.iter().any(|run| run.made.contains(path));
        untracked::remove(&self.repo, untracked.others.iter().filter(|it| !is_from_setup(it)))?;
        if let Some(since) = unproven_since {
            for cache in &untracked.caches {
                remove_changed(&self.repo.path_of(cache), since)?;
            }
        }
        self.is_warm = untracked.caches.iter().any(|cache| self.repo.path_of(cache).exists());

        if last_setup.is_none() {
            // The gates test the commit, and not a lock file that the set-up has rewritten.
            let restore = || self.repo.check_out_exactly(commit, Some(self.own)).map(drop);
            last_setup = setup::run(&self.repo, self.policy, inputs, self.echo, restore)?;
        }
        let unproven_since = Some(mark_time(&self.slot.folder)?);
        self.state().save(&SlotState { is_taken: true, unproven_since, setup: last_setup })
    }

    /// Whether all that a set-up made is still there, and can be trusted. Only gates that passed may
    /// have written to it, and only where it is a cache.
    fn is_intact(
        &self,
        run: &SetupRun,
        untracked: &Untracked,
        unproven_since: Option<SystemTime>,
    ) -> bool {
        run.made.iter().all(|path| {
            let on_disk = self.repo.path_of(path);
            if untracked.caches.contains(path) {
                !unproven_since.is_some_and(|since| has_any_changed(&on_disk, since))
            } else {
                untracked.others.contains(path) && !has_any_changed(&on_disk, run.finished)
            }
        })
    }
}

impl Drop for Checkout<'_> {
    /// Whatever fails here is put right by the next use.
    fn drop(&mut self) {
        let _ = if self.is_temporary {
            self.slot.empty(self.own)
        } else {
            update_state(self.own, &self.slot, |state| state.is_taken = false)
        };
    }
}

fn update_state(own: &Repo, slot: &Slot, change: impl FnOnce(&mut SlotState)) -> Result<()> {
    let file = slot_state(own, &slot.folder);
    let Some(mut state) = file.load() else { return Ok(()) };
    change(&mut state);
    file.save(&state)
}

/// Makes the tracked files in a slot those of `commit`. A checkout that an earlier use has damaged
/// is made afresh.
fn write_files(own: &Repo, slot: &Slot, commit: Oid) -> Result<(Repo, Vec<(RepoPath, Entry)>)> {
    let write = || {
        let repo = own.attach_unlisted(&slot.git_dir, &slot.top, commit)?;
        let files = repo.check_out_exactly(commit, Some(own))?;
        if cargo::builds_outside(&slot.top, files.iter().map(|(path, _)| path)) {
            repo.forget_file_times()?;
            repo.check_out_exactly(commit, Some(own))?;
        }
        Ok((repo, files))
    };
    if !slot.top.exists() {
        slot.empty(own)?;
        return write();
    }
    update_state(own, slot, |state| state.is_taken = true)?;
    write().or_else(|_| {
        slot.empty(own)?;
        write()
    })
}
