//! Seeing work arrive without its head: by fingerprint, or by replay.

use super::state::{CommitState, Search};
use crate::error::{Result, none_if_unknown};
use crate::landing::followed::{FollowedFile, any_file};
use crate::landing::step::TrunkStep;
use crate::model::Method;

impl Search<'_> {
    /// Sees whether `commit` makes the whole change, or the change of one of the work's commits, and
    /// says whether it does. `commit` is `step`, or a side commit that `step` brought in.
    pub(super) fn land_by_fingerprint(
        &mut self,
        commit: &TrunkStep,
        step: &TrunkStep,
    ) -> Result<bool> {
        let is_copy = self.mark_copy(commit, step)?;
        if is_copy {
            let are_all_commits_copied = self.are_all_commits_copied(step);
            if self.false_if_unreadable(are_all_commits_copied)? {
                let first = self.first_copy_step.map(|n| &self.history.mainline().steps[n]);
                self.land(first.unwrap_or(step), step, Method::Rebase)?;
                return Ok(true);
            }
        }
        let is_whole = self.work.whole.is_made_by(self.repo, self.differ, commit);
        if self.false_if_unreadable(is_whole)? || self.mark_equal_files(commit)? {
            self.brought_by.insert(commit.commit);
            self.land(step, step, Method::Squash)?;
            return Ok(true);
        }
        Ok(is_copy)
    }

    /// If `commit` is a copy of one of the work's commits that the trunk lacked, notes that.
    fn mark_copy(&mut self, commit: &TrunkStep, step: &TrunkStep) -> Result<bool> {
        let work = self.work;
        for (n, change) in work.commits.iter().enumerate() {
            if !self.commits[n].is_on_trunk
                && self.false_if_unreadable(change.is_made_by(self.repo, self.differ, commit))?
            {
                self.commits[n] = CommitState { is_on_trunk: true, copy: Some(commit.commit) };
                self.brought_by.insert(commit.commit);
                self.first_copy_step = self.first_copy_step.or(self.history.arrival(step.commit));
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the trunk has every one of the commits as of `step`, and they make up the work.
    fn are_all_commits_copied(&mut self, step: &TrunkStep) -> Result<bool> {
        // The commits of mixed work are not all of it. But if it had landed and then lost one of
        // them, the trunk still has the remainder.
        let are_enough = !self.work.mixed || self.is_partly_removed();
        Ok(are_enough
            && self.commits.iter().all(|commit| commit.is_on_trunk)
            && self.unmark_lost_commits(step.commit)?.is_none())
    }

    /// The indexes of the work's files that `commit` changes as the work did.
    ///
    /// With the work's commits, replay finds the first landing and says more, so there are none.
    pub(super) fn equal_files(&mut self, commit: &TrunkStep) -> Result<Vec<usize>> {
        let mut equal = Vec::new();
        if !self.files.is_empty() && self.completed_at.is_none() {
            return Ok(equal);
        }
        for (n, file) in self.work.files.iter().enumerate() {
            if self.false_if_unreadable(commit.changes_file(self.differ, file))? {
                equal.push(n);
            }
        }
        Ok(equal)
    }

    /// Notes the [`Self::equal_files`], and says whether that is all of them.
    fn mark_equal_files(&mut self, commit: &TrunkStep) -> Result<bool> {
        let equal = self.equal_files(commit)?;
        self.matched_files.extend(&equal);
        Ok(!equal.is_empty() && equal.len() == self.work.files.len())
    }

    /// The steps from `first` to `last` landed the work. A clone without the work's commits learns
    /// from them what the work changed.
    fn land(&mut self, first: &TrunkStep, last: &TrunkStep, method: Method) -> Result<()> {
        if self.files.is_empty() {
            self.follow_files(first.before, last.commit, Some(last.commit))?;
        }
        self.unreadable.before_landing = false;
        self.mark_landed(last.commit, method);
        Ok(())
    }

    /// Lands the work if every file is present after `step`, and some file was not before it.
    pub(super) fn land_by_replay(&mut self, step: &TrunkStep) -> Result<()> {
        if self.files.iter().any(FollowedFile::is_as_before) {
            return Ok(());
        }
        let are_present = self.are_all_files_present();
        if !self.false_if_unreadable(are_present)? {
            return Ok(());
        }
        // If the versions before the step cannot be read, the trunk has the work all the same.
        let is_new =
            none_if_unknown(any_file(&mut self.files, |file| file.has_just_arrived(self.differ)))?;
        if is_new != Some(false) || self.unreadable.arrival {
            self.unreadable.before_landing = is_new != Some(true) && self.unreadable.arrival;
            self.mark_landed(step.commit, Method::Replay);
        }
        Ok(())
    }
}
