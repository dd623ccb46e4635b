//! A search from start to end.

use super::state::{Search, Visit};
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::landing::differ::Differ;
use crate::landing::history::History;
use crate::landing::sought::SoughtWork;
use crate::model::Landing;

/// Looks for `work` in the steps after `floor`, the trunk commits from which it forked.
pub fn find_landing(
    repo: &Repo,
    differ: &Differ<'_>,
    history: &History,
    work: &SoughtWork<'_>,
    floor: &[Oid],
) -> Result<Landing> {
    let start = floor.iter().filter_map(|&id| first_step_after(history, id)).max().unwrap_or(0);
    let search = || Search::new(repo, differ, history, work);
    // Without the base, nothing shows whether the merge that brought the head kept its change.
    let Some(arrival) = history.arrival(work.head).filter(|_| work.has_commits) else {
        return search().run_from_floor(start);
    };
    let by_ancestry = search().run_from_head(start, arrival)?;
    if by_ancestry.dropped_by.is_none() {
        return Ok(by_ancestry);
    }
    // `merge -s ours` is also how people close a branch whose work landed some other way.
    let by_content = search().run_from_floor(start)?;
    let is_better = by_content.method.is_some() || by_content.lacks_history();
    Ok(if is_better { by_content } else { by_ancestry })
}

/// The first step that can have landed work which began at `floor`. If `floor` is a side commit,
/// the merge that brought it in may have brought the work as well.
fn first_step_after(history: &History, floor: Oid) -> Option<usize> {
    let n = history.arrival(floor)?;
    let is_on_mainline = history.mainline().steps[n].commit == floor;
    Some(if is_on_mainline { n + 1 } else { n })
}

impl Search<'_> {
    fn run_from_floor(mut self, start: usize) -> Result<Landing> {
        if self.work.has_commits {
            let steps = &self.history.mainline().steps;
            let before_start = match steps.get(start) {
                Some(step) => step.before,
                None => steps.last().map(|step| step.commit),
            };
            self.follow_files(self.work.base, self.work.head, before_start)?;
        }
        self.visit_from(start)?;
        self.answer(start)
    }

    /// The head came with step `arrival`.
    fn run_from_head(mut self, start: usize, arrival: usize) -> Result<Landing> {
        self.follow_files(self.work.base, self.work.head, Some(self.work.head))?;
        self.land_by_ancestry(arrival)?;
        self.visit_from(arrival + 1)?;
        self.answer(start)
    }

    fn visit_from(&mut self, start: usize) -> Result<()> {
        let steps = &self.history.mainline().steps;
        let mut next = start;
        // A visit can add steps, when the trunk renames one of the files.
        while let Some(&n) = self.to_visit.range(next..).next() {
            let visit = Visit { step: &steps[n], sides: &self.history.side_steps(self.repo, n)? };
            let completed_before = self.completed_at;
            let was_landed = self.is_landed();
            self.visit(visit)?;
            if !was_landed && self.completed_at == completed_before && !self.unreadable.versions {
                self.land_by_replay_of_sides(visit)?;
            }
            next = n + 1;
            if self.unreadable.versions && next < steps.len() {
                // The first step that can be read again must be, whatever it touches.
                self.to_visit.insert(next);
            }
        }
        Ok(())
    }
}
