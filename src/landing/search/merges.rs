//! Being an ancestor of the trunk is not enough: any merge on the way up can leave a change out.

use std::collections::BTreeSet;

use super::{Search, WorkState};
use crate::error::Result;
use crate::git::Oid;
use crate::landing::TrunkStep;
use crate::landing::tracked::Tracked;
use crate::model::{Method, RepoPath};

impl Search<'_> {
    /// The head is an ancestor of the trunk. Checks that its change made it all the way there.
    pub(super) fn descend(&mut self, head: Oid, arrival: usize) -> Result<()> {
        let landing = self.history.line().steps[arrival].commit;
        self.land(landing, Method::Ancestry);
        for (step, other) in self.history.ascent(self.repo, head)? {
            let Some(other) = other else {
                self.take(&step, &[])?;
                continue;
            };
            self.advance(&step)?;
            if self.drops(&self.files, &step, other)? {
                self.leave(WorkState::Discarded { merge: step.commit, wholly: true });
            }
        }
        if let Some(merge) = self.earlier_discard(arrival)? {
            self.leave(WorkState::Discarded { merge, wholly: true });
        }
        if let WorkState::Discarded { merge, .. } = self.state {
            let mut wholly = true;
            for file in &mut self.files {
                file.was_kept = file.is_present(self.differ)?;
                wholly &= !file.is_partly_present(self.differ)?;
            }
            self.state = WorkState::Discarded { merge, wholly };
        }
        if !matches!(self.state, WorkState::In(..)) {
            return Ok(());
        }
        for file in &mut self.files {
            file.touched = false;
            file.land();
        }
        self.parts.iter_mut().for_each(|part| part.copy = Some(part.commit));
        if let Some(by) = self.strike_undone_parts(landing)? {
            self.state = WorkState::Undone { by, wholly: false };
        }
        Ok(())
    }

    /// A merge before step `arrival` that brought in one of the work's commits without its change.
    /// No later merge makes up for that.
    fn earlier_discard(&self, arrival: usize) -> Result<Option<Oid>> {
        let arrivals = self.parts.iter().filter_map(|part| self.history.arrival(part.commit));
        for n in arrivals.filter(|&n| n < arrival).collect::<BTreeSet<_>>() {
            let merge = &self.history.line().steps[n];
            for side in self.history.merged_by(self.repo, n)? {
                let is_own = self.parts.iter().any(|part| part.commit == side.commit);
                if is_own && !self.survives(&side, merge)? {
                    return Ok(Some(merge.commit));
                }
            }
        }
        Ok(None)
    }

    /// Whether the change of `side`, a commit that `merge` brought in, reached the first-parent line.
    pub(super) fn survives(&self, side: &TrunkStep, merge: &TrunkStep) -> Result<bool> {
        let is_lost = |path: &RepoPath| side.edit(path).is_some() && merge.edit(path).is_none();
        if merge.edits.is_empty() || self.work.files.iter().any(|file| is_lost(&file.path)) {
            return Ok(false);
        }
        let mut files: Vec<_> =
            side.changes(self.differ)?.iter().cloned().map(Tracked::after).collect();
        for (step, other) in self.history.ascent(self.repo, side.commit)? {
            for file in &mut files {
                file.advance(self.differ, &step, |_| true)?;
            }
            if other.map(|other| self.drops(&files, &step, other)).transpose()? == Some(true) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `step`, a merge with `other` that `files` have just taken, threw some of them away.
    fn drops(&self, files: &[Tracked], step: &TrunkStep, other: Oid) -> Result<bool> {
        let mut touched = files.iter().filter(|file| file.touched).peekable();
        let Some(before) = step.before.filter(|_| touched.peek().is_some()) else {
            return Ok(false);
        };
        let base = self.repo.merge_base(before, other)?;
        for file in touched {
            if file.was_dropped(self.repo, self.differ, other, base)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
