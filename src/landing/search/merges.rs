//! Work that is complete on a side branch: following it through the merges up to the mainline.
//!
//! That is the work's own head, if the trunk merged it, or a squash on a branch that the trunk
//! merged. Being an ancestor of the trunk is not enough, since any merge can leave a change out.

use std::collections::BTreeSet;

use super::declaration::Declaration;
use super::state::{Removal, RemovalKind, Search, Visit, WorkState};
use super::survival::drops_any;
use crate::error::{Result, none_if_unknown};
use crate::git::Oid;
use crate::landing::followed::{FollowedFile, all_files, any_file};
use crate::landing::history::PathStep;
use crate::landing::step::TrunkStep;
use crate::model::Method;

impl Search<'_> {
    /// The head is an ancestor of the trunk, and came with step `arrival`. Sees whether its change
    /// came too. The files must be at the head.
    pub(super) fn land_by_ancestry(&mut self, arrival: usize) -> Result<()> {
        self.follow_to_mainline(self.work.head, Method::Ancestry)?;
        match none_if_unknown(self.earlier_dropping_merge(arrival))? {
            Some(Some(merge)) => self.mark_dropped(merge),
            Some(None) => {}
            None => self.doubt_unless_present()?,
        }
        match self.state {
            WorkState::Dropped { merge, .. } => self.note_what_was_kept(merge),
            WorkState::Landed(_) => self.check_earlier_commits(arrival),
            _ => Ok(()),
        }
    }

    /// Looks among the side commits of a merge for one that completes the work, and follows the work
    /// from there. This finds a squash whose fingerprint differs and whose lines were edited again
    /// before the merge.
    pub(super) fn land_by_replay_of_sides(&mut self, visit: Visit<'_>) -> Result<()> {
        for side in visit.sides {
            // Whether the work's own commits landed is a question of ancestry.
            if self.work.has_commit(side.commit)
                || !self.files.iter().any(|file| file.is_changed_by(side))
            {
                continue;
            }
            match none_if_unknown(self.search_from_side(side))? {
                Some(Some(Self { state: WorkState::Dropped { merge, .. }, .. })) => {
                    self.copy_dropped_by = Some(merge);
                }
                Some(Some(found)) => {
                    *self = found;
                    break;
                }
                Some(None) => {}
                None => self.unreadable.arrival |= self.completed_at.is_none(),
            }
        }
        Ok(())
    }

    /// The search as it would stand after the merge, if `side` completed the work.
    fn search_from_side(&self, side: &TrunkStep) -> Result<Option<Self>> {
        let Some(files) = self.files_completed_by(side)? else { return Ok(None) };
        let mut trial = Self { files, ..self.clone() };
        trial.follow_to_mainline(side.commit, Method::Replay)?;
        Ok(Some(trial))
    }

    /// The files at `side`, if all are present there and some file was not before it.
    fn files_completed_by(&self, side: &TrunkStep) -> Result<Option<Vec<FollowedFile>>> {
        let mut files = Vec::new();
        for file in &self.files {
            let mut file = file.clone();
            file.jump_to(self.repo, side.before)?;
            file.advance(self.differ, side, |_| true)?;
            if file.is_as_before() {
                return Ok(None);
            }
            files.push(file);
        }
        let is_completed = all_files(&mut files, |file| file.is_present(self.differ))?
            && none_if_unknown(any_file(&mut files, |file| file.has_just_arrived(self.differ)))?
                != Some(false);
        Ok(if is_completed { Some(files) } else { None })
    }

    /// Lands the work at `start`, where the files must be, and takes each step from there to the
    /// mainline.
    fn follow_to_mainline(&mut self, start: Oid, method: Method) -> Result<()> {
        self.mark_landed(start, method);
        for PathStep { step, other_parent } in self.history.path_to_mainline(self.repo, start)? {
            let Some(other_parent) = other_parent else {
                self.visit(Visit { step: &step, sides: &[] })?;
                continue;
            };
            self.advance(&step)?;
            match none_if_unknown(drops_any(
                self.repo,
                self.differ,
                &mut self.files,
                &step,
                other_parent,
            ))? {
                Some(true) => self.mark_dropped(step.commit),
                Some(false) => {}
                None => self.unreadable.removal = true,
            }
        }
        if self.is_landed() {
            for file in &mut self.files {
                file.touched = false;
                file.mark_landed();
            }
        }
        Ok(())
    }

    /// Some check of the way to the mainline could not be read. That matters unless the work is there.
    fn doubt_unless_present(&mut self) -> Result<()> {
        self.unreadable.removal |= none_if_unknown(self.are_all_files_present())? != Some(true);
        Ok(())
    }

    /// A merge before step `arrival` that brought in one of the work's commits without its change.
    /// Merging the head later does not make up for that, since git takes the commit as merged.
    fn earlier_dropping_merge(&self, arrival: usize) -> Result<Option<Oid>> {
        let arrivals = self.work.commits.iter().filter_map(|own| self.history.arrival(own.commit));
        for n in arrivals.filter(|&n| n < arrival).collect::<BTreeSet<_>>() {
            let merge = &self.history.mainline().steps[n];
            for side in self.history.side_steps(self.repo, n)? {
                if self.work.has_commit(side.commit) && !self.survives(&side, merge)? {
                    return Ok(Some(merge.commit));
                }
            }
        }
        Ok(None)
    }

    fn note_what_was_kept(&mut self, merge: Oid) -> Result<()> {
        let mut wholly = true;
        for file in &mut self.files {
            if file.is_present(self.differ)? {
                self.kept_paths.insert(file.change.path.clone());
            }
            wholly &= !file.is_partly_present(self.differ)?;
        }
        self.state = WorkState::Dropped { merge, wholly };
        Ok(())
    }

    /// Some of the commits may have been merged before the head, and undone since.
    fn check_earlier_commits(&mut self, arrival: usize) -> Result<()> {
        let steps = &self.history.mainline().steps;
        for (state, change) in self.commits.iter_mut().zip(&self.work.commits) {
            state.copy = Some(change.commit);
        }
        let Some(lost) = none_if_unknown(self.unmark_lost_commits(steps[arrival].commit))? else {
            return self.doubt_unless_present();
        };
        if let Some(n) = lost {
            let visit = Visit { step: &steps[n], sides: &self.history.side_steps(self.repo, n)? };
            let kind = match self.declaration(visit, None)? {
                Declaration::None => RemovalKind::Early,
                _ => RemovalKind::Declared,
            };
            self.mark_removed(Removal { by: steps[n].commit, wholly: false, kind });
        }
        Ok(())
    }
}
