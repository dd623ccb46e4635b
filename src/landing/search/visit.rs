//! One step of a search: which questions are asked of it, and in what order.

use super::declaration::Declaration;
use super::state::{Search, Visit, WorkState};
use crate::error::{Result, none_if_unknown};
use crate::landing::step::TrunkStep;

impl Search<'_> {
    pub(super) fn visit(&mut self, visit: Visit<'_>) -> Result<()> {
        let step = visit.step;
        if !step.has_trees {
            self.unreadable.versions = true;
        } else if self.unreadable.versions {
            self.jump_to(step.before)?;
        }
        self.unreadable.in_this_step = self.unreadable.versions;
        if !self.unreadable.versions {
            self.advance(step)?;
            self.compare(visit)?;
        }
        if self.unreadable.removal && self.is_work_in_sight()? {
            self.unreadable.removal = false;
        }
        if self.unreadable.in_this_step {
            self.note_what_may_be_missed(visit)?;
        }
        Ok(())
    }

    fn compare(&mut self, visit: Visit<'_>) -> Result<()> {
        let step = visit.step;
        let was_landed = self.is_landed();
        // A merge's side commits come first, because they say more than its sum of them does.
        let mut related = Vec::new();
        for side in visit.sides {
            if self.has_related_fingerprint(side)?
                && self.false_if_unreadable(self.survives(side, step))?
            {
                related.push(side);
            }
        }
        for side in &related {
            self.compare_fingerprints(side, visit)?;
        }
        let sides_settled_it = was_landed != self.is_landed() || self.is_partly_removed();
        if related.is_empty() || !sides_settled_it {
            self.compare_fingerprints(step, visit)?;
        }
        if was_landed && self.is_landed() || self.is_partly_removed() {
            self.remove_by_content(visit)?;
        }
        if !was_landed && !self.is_landed() {
            self.land_by_replay(step)?;
        }
        Ok(())
    }

    fn compare_fingerprints(&mut self, commit: &TrunkStep, visit: Visit<'_>) -> Result<()> {
        if !self.is_landed() && self.land_by_fingerprint(commit, visit.step)? {
            return Ok(());
        }
        self.remove_by_fingerprint(commit, visit)
    }

    /// Whether a side commit makes or takes back the work, one of its commits or one of its files.
    fn has_related_fingerprint(&mut self, side: &TrunkStep) -> Result<bool> {
        let Self { repo, differ, work, .. } = *self;
        self.unreadable.in_this_step |= !side.has_trees;
        for change in work.changes() {
            if self.false_if_unreadable(change.is_made_by(repo, differ, side))?
                || self.false_if_unreadable(change.is_undone_by(repo, differ, side))?
            {
                return Ok(true);
            }
        }
        Ok(!self.equal_files(side)?.is_empty())
    }

    /// Whether the trunk can be seen to have all of the work now, whatever happened before.
    fn is_work_in_sight(&mut self) -> Result<bool> {
        Ok(!self.unreadable.versions
            && none_if_unknown(self.are_all_files_present())? == Some(true))
    }

    /// Some of this step could not be read. Notes whether it may have changed the answer.
    fn note_what_may_be_missed(&mut self, visit: Visit<'_>) -> Result<()> {
        match self.state {
            WorkState::Landed(_) => {}
            WorkState::NotLanded | WorkState::Dropped { .. } => self.unreadable.arrival = true,
            // A revert that was seen stands, unless this step may have every file again.
            WorkState::Removed(_) => {
                self.unreadable.arrival |= self.unreadable.versions
                    || none_if_unknown(self.are_all_files_present())?.is_none();
            }
        }
        // A landing that was seen stands, unless this step says that it reverts the work.
        let is_after_landing = self.completed_at != Some(visit.step.commit);
        let is_on_trunk = self.is_landed() || self.is_partly_removed();
        if is_on_trunk && is_after_landing && !self.is_work_in_sight()? {
            let step = visit.step;
            let has_our_paths = self.work.changes().any(|change| change.shape == step.shape());
            let may_be_inverse = if has_our_paths { Some(step.commit) } else { None };
            self.unreadable.removal |=
                self.declaration(visit, may_be_inverse)? != Declaration::None;
        }
        Ok(())
    }
}
