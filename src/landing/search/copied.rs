//! A move in two commits: looking for a copy of the work in the week around its removal.

use super::state::Search;
use crate::error::{Result, none_if_unknown};
use crate::git::{Edit, Oid};
use crate::landing::change::FileChange;
use crate::landing::moves::AddedLines;
use crate::landing::revert::is_within_undo_window;
use crate::landing::step::TrunkStep;

impl Search<'_> {
    /// Whether another commit within a week of `removal` put the `added` lines somewhere else.
    pub(super) fn was_copied(
        &self,
        added: &AddedLines,
        changes: &[FileChange],
        removal: &TrunkStep,
        is_outlived: bool,
    ) -> Result<bool> {
        if !added.has_specific_line() {
            return Ok(false);
        }
        let own_change = |edit: &Edit| {
            let file = self.files.iter().find(|file| file.path == edit.path);
            let path = file.map_or(&edit.path, |file| &file.change.path);
            changes.iter().find(|change| change.path == *path)
        };
        // Up to the removal, a copy may be anywhere. One in the work's own file shows only against
        // the version from before the work.
        let mut earlier =
            none_if_unknown(self.repo.diff(self.week_before(removal)?, removal.commit))?
                .unwrap_or_default();
        for edit in &mut earlier {
            edit.before = own_change(edit).map_or(edit.before, |change| change.before);
        }
        // Outlived work stays landed either way, so it is not worth reading every changed file.
        if is_outlived {
            let has_grown =
                |edit: &Edit| self.differ.growth(edit.before, edit.after).is_ok_and(|n| n > 0);
            earlier.retain(has_grown);
            return added.are_copied_by(self.differ, &earlier);
        }
        if added.are_copied_by(self.differ, &earlier)? {
            return Ok(true);
        }
        // After the removal, the work's own files do not count. If it returns there, it lands again.
        let mut later =
            none_if_unknown(self.repo.diff(Some(removal.commit), self.week_after(removal)?))?
                .unwrap_or_default();
        later.retain(|edit| own_change(edit).is_none());
        added.are_copied_by(self.differ, &later)
    }

    /// The trunk a week before `removal`, or as the work landed if that is later.
    fn week_before(&self, removal: &TrunkStep) -> Result<Option<Oid>> {
        let removed = self.repo.commit(removal.commit)?.time;
        let landed_at = self.completed_at.and_then(|commit| self.history.position(commit));
        let landing = self.arrival().map(|arrival| arrival.commit);
        let mut start = removal.before;
        while let Some(id) = start.filter(|&id| Some(id) != landing) {
            let commit = self.repo.commit(id)?;
            if self.history.position(id) <= landed_at
                || !is_within_undo_window(commit.time, removed)
            {
                break;
            }
            start = commit.parent();
        }
        Ok(start)
    }

    /// The last mainline commit within a week after `removal`.
    fn week_after(&self, removal: &TrunkStep) -> Result<Oid> {
        let removed = self.repo.commit(removal.commit)?.time;
        let steps = &self.history.mainline().steps;
        let mut end = removal.commit;
        for step in &steps[self.history.arrival(removal.commit).unwrap_or(steps.len())..] {
            if !is_within_undo_window(removed, self.repo.commit(step.commit)?.time) {
                break;
            }
            end = step.commit;
        }
        Ok(end)
    }
}
