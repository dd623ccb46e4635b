//! Seeing landed work leave the trunk, and telling a revert from a move or a later clean-up.

use std::cmp::Reverse;

use super::declaration::Declaration;
use super::state::{CommitState, Removal, RemovalKind, Search, Visit, WorkState};
use crate::error::{Result, none_if_unknown};
use crate::git::Oid;
use crate::landing::change::FileChange;
use crate::landing::followed::all_files;
use crate::landing::moves::AddedLines;
use crate::landing::revert::is_within_undo_window;
use crate::landing::step::TrunkStep;

impl Search<'_> {
    /// Sees whether `commit` is the exact inverse of the work or of one of its commits.
    /// `commit` is the visited step, or one of its side commits.
    pub(super) fn remove_by_fingerprint(
        &mut self,
        commit: &TrunkStep,
        visit: Visit<'_>,
    ) -> Result<()> {
        let Self { repo, differ, work, .. } = *self;
        if self.is_landed()
            && self.false_if_unreadable(work.whole.is_undone_by(repo, differ, commit))?
        {
            return self.remove_all(visit, Some(commit));
        }
        for (n, change) in work.commits.iter().enumerate() {
            if self.commits[n].is_on_trunk
                && self.false_if_unreadable(change.is_undone_by(repo, differ, commit))?
            {
                return self.remove_commit(n, commit, visit);
            }
        }
        Ok(())
    }

    /// Sees whether the step leaves every file as if the work had never landed.
    pub(super) fn remove_by_content(&mut self, visit: Visit<'_>) -> Result<()> {
        if self.has_moved || !self.files.iter().any(|file| file.touched) {
            return Ok(());
        }
        let undoes_landing = self.undoes_landing(visit.step);
        if self.false_if_unreadable(undoes_landing)? {
            return self.remove_all(visit, Some(visit.step));
        }
        self.put_quietest_file_first(visit.step);
        let are_absent = all_files(&mut self.files, |file| file.is_absent(self.differ));
        if self.false_if_unreadable(are_absent)? {
            return self.remove_all(visit, None);
        }
        Ok(())
    }

    /// Whether `step` is the exact inverse of the commit that landed the work, and costs the trunk
    /// some of it. That commit need not have brought all of the work, if the trunk had the rest.
    fn undoes_landing(&mut self, step: &TrunkStep) -> Result<bool> {
        let history = self.history;
        let landing = self.completed_at.and_then(|commit| history.arrival_step(commit));
        let Some(landing) = landing.filter(|_| self.is_landed()) else { return Ok(false) };
        Ok(step.undoes(self.differ, landing)? && !self.are_all_files_present()?)
    }

    /// One file that still has the work rules a removal out until that file next changes. So it is
    /// cheapest to ask first about the file that the trunk will leave alone for longest.
    fn put_quietest_file_first(&mut self, step: &TrunkStep) {
        if !self.files[0].touched {
            return;
        }
        let now = self.history.arrival(step.commit);
        self.files.sort_by_cached_key(|file| {
            let steps = self.history.mainline().touching(&file.path);
            let next = steps.get(steps.partition_point(|&n| Some(n) <= now));
            Reverse(next.copied().unwrap_or(usize::MAX))
        });
    }

    fn remove_all(&mut self, visit: Visit<'_>, exact_inverse: Option<&TrunkStep>) -> Result<()> {
        let changes: Vec<_> = self.files.iter().map(|file| file.change.clone()).collect();
        match none_if_unknown(self.classify_removal(visit, exact_inverse, &changes))? {
            Some(Some(kind)) => self.record_removal(visit.step.commit, true, kind),
            Some(None) => self.has_moved = true,
            None => self.unreadable.removal = true,
        }
        Ok(())
    }

    /// `inverse` takes back commit `n` of the work.
    fn remove_commit(&mut self, n: usize, inverse: &TrunkStep, visit: Visit<'_>) -> Result<()> {
        if !self.is_landed() && !self.is_partly_removed() {
            self.commits[n] = CommitState::default();
            return Ok(());
        }
        // If the work itself took this commit back, taking it back again loses nothing, and all the
        // files are still present. They cannot show that where a landing commit stands in for the
        // work, since that commit may never have had this change.
        let is_stand_in =
            self.work.has_commits && self.repo.commit(self.work.commits[n].commit).is_err();
        if self.is_landed()
            && !is_stand_in
            && none_if_unknown(self.are_all_files_present())? == Some(true)
        {
            return Ok(());
        }
        let undoing = self.differ.visible_changes(&inverse.edits)?;
        let changes: Vec<_> = undoing.iter().map(FileChange::inverse).collect();
        if let Some(kind) = self.classify_removal(visit, Some(inverse), &changes)? {
            self.commits[n] = CommitState::default();
            let wholly = self.commits.iter().all(|commit| !commit.is_on_trunk);
            self.record_removal(visit.step.commit, wholly, kind);
        }
        Ok(())
    }

    fn record_removal(&mut self, by: Oid, wholly: bool, kind: RemovalKind) {
        let removal = match self.state {
            // Work that is partly reverted stays so, by the same commit, when the rest goes quietly.
            WorkState::Removed(revert)
                if self.arrival().is_none() && kind == RemovalKind::Early =>
            {
                Removal { wholly, ..revert }
            }
            _ => Removal { by, wholly, kind },
        };
        self.mark_removed(removal);
    }

    /// What it means that the step took `changes` off the trunk. `None` if it only moved them.
    fn classify_removal(
        &self,
        visit: Visit<'_>,
        exact_inverse: Option<&TrunkStep>,
        changes: &[FileChange],
    ) -> Result<Option<RemovalKind>> {
        let step = visit.step;
        let declaration = self.declaration(visit, exact_inverse.map(|step| step.commit))?;
        let kind = match self.arrival() {
            _ if declaration != Declaration::None => RemovalKind::Declared,
            Some(arrival) if self.is_late(arrival.commit, step.commit)? => {
                RemovalKind::Outlived(arrival)
            }
            _ => RemovalKind::Early,
        };
        // A message that names the work, or a revert that does nothing else, leaves no room for a
        // move. "Revert the split into modules" may well move the work.
        let is_certain = declaration == Declaration::Named
            || declaration == Declaration::Implied && exact_inverse.is_some();
        if is_certain {
            return Ok(Some(kind));
        }
        let is_outlived = matches!(kind, RemovalKind::Outlived(_));
        let added = AddedLines::of(self.differ, changes)?;
        let moved_in_step = added.are_moved_by(self.differ, &step.edits);
        let moved_in_step = if is_outlived || exact_inverse.is_some() {
            none_if_unknown(moved_in_step)? == Some(true)
        } else {
            moved_in_step?
        };
        let has_moved = moved_in_step || self.was_copied(&added, changes, step, is_outlived)?;
        Ok(if has_moved { None } else { Some(kind) })
    }

    /// Whether `removal` comes after `landing` in history, and more than seven days later by date.
    fn is_late(&self, landing: Oid, removal: Oid) -> Result<bool> {
        let landed = self.repo.commit(landing)?.time;
        let removed = self.repo.commit(removal)?.time;
        Ok(self.history.position(removal) > self.history.position(landing)
            && !is_within_undo_window(landed, removed))
    }
}
