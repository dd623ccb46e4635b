//! Work that lands commit by commit, with other people's commits in between.

use std::collections::BTreeSet;

use super::state::{CommitState, Search};
use crate::error::{Code, Error, Result};
use crate::git::{Edit, Oid};

impl Search<'_> {
    /// Work that lands commit by commit can lose an early commit before the last one arrives, with
    /// `landing`. Marks such commits as off the trunk, and returns a step that undid one.
    pub(super) fn unmark_lost_commits(&mut self, landing: Oid) -> Result<Option<usize>> {
        let history = self.history;
        let copies = self.commits.iter().filter_map(|commit| commit.copy);
        let own_steps: BTreeSet<_> =
            copies.chain([landing]).filter_map(|commit| history.arrival(commit)).collect();
        let (Some(&first), Some(&last)) = (own_steps.first(), own_steps.last()) else {
            return Ok(None);
        };
        let are_consecutive = own_steps.len() == last - first + 1;
        if are_consecutive {
            return Ok(None);
        }
        let mut undoing_step = None;
        for n in 0..self.commits.len() {
            let Some(copy) = self.commits[n].copy else { continue };
            let Some(arrival) = history.arrival(copy) else { continue };
            for edit in self.repo.diff(self.repo.commit(copy)?.parent(), copy)? {
                if let Some(step) = self.step_that_lost(&edit, arrival, last, &own_steps)? {
                    self.commits[n] = CommitState::default();
                    undoing_step = Some(step);
                }
            }
        }
        Ok(undoing_step)
    }

    /// The latest step after `first`, and up to `last`, that took back a hunk of `edit` for good.
    /// The work's `own_steps` may take back each other's changes.
    fn step_that_lost(
        &self,
        edit: &Edit,
        first: usize,
        last: usize,
        own_steps: &BTreeSet<usize>,
    ) -> Result<Option<usize>> {
        let mainline = self.history.mainline();
        let gaps = |version| self.differ.gaps(edit.before, edit.after, version);
        let is_between = |n: &&usize| first < **n && **n <= last;
        if mainline.without_trees().iter().any(|n| is_between(&n)) {
            if gaps(self.repo.entry(mainline.steps[last].commit, &edit.path)?)? == 0 {
                return Ok(None);
            }
            return Err(Error::new(Code::CannotTell, "this clone lacks a tree of the trunk"));
        }
        let steps = mainline.touching(&edit.path).iter().filter(is_between);
        if steps.clone().all(|n| own_steps.contains(n)) {
            return Ok(None);
        }
        for &n in steps.rev() {
            let Some(later) = mainline.steps[n].edit(&edit.path) else { continue };
            let gaps_after = gaps(later.after)?;
            if gaps_after == 0 {
                break;
            }
            if !own_steps.contains(&n) && gaps_after > gaps(later.before)? {
                return Ok(Some(n));
            }
        }
        Ok(None)
    }
}
