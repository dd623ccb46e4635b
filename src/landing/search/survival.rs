//! Whether a change on a side branch reached the mainline, or a merge on the way dropped it.

use super::state::Search;
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::landing::differ::Differ;
use crate::landing::followed::{FollowedFile, any_file};
use crate::landing::history::PathStep;
use crate::landing::step::TrunkStep;
use crate::model::RepoPath;

impl Search<'_> {
    /// Whether the change of `side`, a commit that `merge` brought in, reached the mainline.
    pub(super) fn survives(&self, side: &TrunkStep, merge: &TrunkStep) -> Result<bool> {
        let is_left_out = |path: &RepoPath| side.edit(path).is_some() && merge.edit(path).is_none();
        if merge.edits.is_empty() || self.work.files.iter().any(|file| is_left_out(&file.path)) {
            return Ok(false);
        }
        let changes = self.differ.visible_changes(&side.edits)?;
        let mut files: Vec<_> = changes.into_iter().map(FollowedFile::after).collect();
        for PathStep { step, other_parent } in
            self.history.path_to_mainline(self.repo, side.commit)?
        {
            for file in &mut files {
                file.advance(self.differ, &step, |_| true)?;
            }
            if let Some(other_parent) = other_parent
                && drops_any(self.repo, self.differ, &mut files, &step, other_parent)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Whether `merge`, the step that `files` have just taken, threw away some of their changes.
pub fn drops_any(
    repo: &Repo,
    differ: &Differ<'_>,
    files: &mut [FollowedFile],
    merge: &TrunkStep,
    other_parent: Oid,
) -> Result<bool> {
    let Some(parent) = merge.before else { return Ok(false) };
    if !files.iter().any(|file| file.touched) {
        return Ok(false);
    }
    let base = repo.merge_base(parent, other_parent)?;
    any_file(files, |file| Ok(file.touched && file.was_dropped(repo, differ, other_parent, base)?))
}
