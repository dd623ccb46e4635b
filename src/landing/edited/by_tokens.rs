//! Looking for an edited copy by comparing the tokens that changes add and remove.

use std::collections::{BTreeSet, HashSet};

use super::likeness::is_alike;
use super::remainder::{LinesByFile, Remainder};
use super::subject::Subjects;
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, Repo};
use crate::landing::differ::Differ;
use crate::landing::followed::FollowedFile;
use crate::landing::history::History;
use crate::landing::lines::{NetLines, lines};
use crate::landing::sought::SoughtWork;
use crate::landing::step::TrunkStep;
use crate::model::Seconds;

/// How many steps are compared with the work whatever their messages say. As many again are compared
/// if they carry one of its subjects. That bounds the cost of a branch that was left for years.
const STEPS_COMPARED: usize = 16;
/// At this likeness, in hundredths, no later step is looked at.
const NEARLY_EQUAL: u32 = 90;
/// A step dated this much before the work's head is not expected to be a copy of it.
const CLOCK_SKEW: Seconds = Seconds::hours(24);

/// A second walk along the trunk, for work that the exact search did not find.
///
/// It keeps the *remainder* of the work: its lines, less those that have landed unchanged. A step
/// that brings whole files or whole commits unchanged only shrinks the remainder, so a plain partial
/// landing is never taken for an edited one. Any other step that touches most of the remaining files
/// is compared with the remainder by its tokens, and the most alike is the answer.
pub struct TokenSearch<'a> {
    pub repo: &'a Repo,
    pub differ: &'a Differ<'a>,
    pub history: &'a History,
    pub work: &'a SoughtWork<'a>,
    pub files: &'a [FollowedFile],
    pub copies: &'a [Oid],
}

/// One step, or several in a row as a rebase leaves them, compared with the remainder.
#[derive(Clone)]
struct Candidate {
    last_step: usize,
    step_count: usize,
    lines: LinesByFile,
    likeness: u32,
}

impl TokenSearch<'_> {
    /// The step from `start` on that is most like the work, if one is alike enough.
    pub fn find(&self, start: usize) -> Result<Option<usize>> {
        let subjects = Subjects::new(self.repo, self.history, self.work);
        let mut remainder = None;
        let mut compared = 0;
        let mut best: Option<Candidate> = None;
        // A rebase leaves one step for each commit, so steps in a row are taken together.
        let may_be_rebased = self.work.commits.len() > 1;
        let steps = self.steps_touching_files(start);
        for row in steps.chunk_by(|&one, &next| may_be_rebased && next == one + 1) {
            let has_copy = row.iter().any(|&n| self.copies_in(n).next().is_some());
            if !has_copy && !self.touches_most(row, remainder.as_ref()) {
                continue;
            }
            let remainder = match &mut remainder {
                Some(remainder) => remainder,
                None if !self.has_file_that_differs(start)? => return Ok(None),
                None => remainder.insert(Remainder::new(self.lines_of_work()?)),
            };
            let mut to_compare = Vec::new();
            for &n in row.iter().filter(|&&n| self.touches_remainder(n, remainder)) {
                // A step that brings only one commit of a rebase has that commit's subject.
                let is_promising = compared < STEPS_COMPARED
                    && self.touches_most(&[n], Some(remainder))
                    && !self.is_older_than_head(n)?;
                if self.copies_in(n).next().is_some() {
                    to_compare.push(n);
                } else if is_promising || subjects.are_carried_by(n)? {
                    to_compare.push(n);
                    compared += 1;
                }
            }
            for candidate in self.candidates_in(&to_compare, remainder, &subjects)? {
                if best.as_ref().is_none_or(|best| candidate.likeness > best.likeness) {
                    best = Some(candidate);
                }
            }
            let is_found = best.as_ref().is_some_and(|best| best.likeness >= NEARLY_EQUAL);
            if is_found || compared >= 2 * STEPS_COMPARED {
                break;
            }
        }
        Ok(best.map(|best| best.last_step))
    }

    /// The steps from `start` on that touch one of the files, in order.
    fn steps_touching_files(&self, start: usize) -> Vec<usize> {
        let paths = self.files.iter().flat_map(FollowedFile::all_paths);
        let touching = paths.flat_map(|path| self.history.mainline().touching(path));
        let steps: BTreeSet<_> = touching.copied().filter(|&n| n >= start).collect();
        steps.into_iter().collect()
    }

    fn is_older_than_head(&self, n: usize) -> Result<bool> {
        let commit = self.history.mainline().steps[n].commit;
        Ok(self.repo.commit(commit)?.time.plus(CLOCK_SKEW) < self.repo.commit(self.work.head)?.time)
    }

    /// Whether the trunk changed one of the files, and never just as the work did. If not, whatever
    /// landed did so unchanged, and there is no need to read any lines.
    fn has_file_that_differs(&self, start: usize) -> Result<bool> {
        let is_touched = |file: &FollowedFile| {
            let mut last_steps =
                file.all_paths().filter_map(|path| self.history.mainline().touching(path).last());
            last_steps.any(|&n| n >= start)
        };
        for file in self.files.iter().filter(|file| is_touched(file)) {
            if !self.has_landed_unchanged(file, start)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_landed_unchanged(&self, file: &FollowedFile, start: usize) -> Result<bool> {
        let mainline = self.history.mainline();
        let path = &file.change.path;
        let touching = mainline.touching(path).iter().filter(|&&n| n >= start);
        let steps = touching.map(|&n| &mainline.steps[n]);
        if steps
            .clone()
            .filter_map(|step| step.edit(path))
            .any(|edit| edit.after == file.change.after)
        {
            return Ok(true);
        }
        let Some(listed) = self.work.files.iter().find(|listed| listed.path == *path) else {
            return Ok(false);
        };
        for step in steps.take(2 * STEPS_COMPARED) {
            if none_if_unknown(step.changes_file(self.differ, listed))? == Some(true) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the steps touch at least half of the files that have lines left. This reads nothing.
    fn touches_most(&self, row: &[usize], remainder: Option<&Remainder>) -> bool {
        let steps = &self.history.mainline().steps;
        let mut remaining = 0;
        let mut touched = 0;
        for (at, file) in self.files.iter().enumerate() {
            if remainder.is_some_and(|remainder| remainder.lines.0[at].is_empty()) {
                continue;
            }
            remaining += 1;
            touched += usize::from(row.iter().any(|&n| file.is_changed_by(&steps[n])));
        }
        touched > 0 && 2 * touched >= remaining
    }

    fn touches_remainder(&self, n: usize, remainder: &Remainder) -> bool {
        let step = &self.history.mainline().steps[n];
        let mut files = self.files.iter().zip(&remainder.lines.0);
        files.any(|(file, lines)| !lines.is_empty() && file.is_changed_by(step))
    }

    /// The candidates in a row of steps that are alike enough. What the steps land unchanged is
    /// taken off the remainder.
    fn candidates_in(
        &self,
        row: &[usize],
        remainder: &mut Remainder,
        subjects: &Subjects<'_>,
    ) -> Result<Vec<Candidate>> {
        let mut edited_steps = Vec::new();
        for &n in row {
            let mut lines = self.lines_of(&self.history.mainline().steps[n])?;
            for copy in self.copies_in(n) {
                let copied = self.lines_of(&self.step_of(copy)?)?;
                lines.subtract(&copied);
                remainder.subtract(&copied);
            }
            // A step with all of the remainder is no partial landing. Its lines are in other places.
            if lines != remainder.lines && lines.is_some_files_of(&remainder.lines) {
                remainder.subtract(&lines);
            } else if !lines.is_empty() {
                edited_steps.push((n, lines));
            }
        }
        let mut candidates = Vec::new();
        let mut previous: Option<Candidate> = None;
        for (n, lines) in edited_steps {
            let candidate = self.extend(previous.take(), n, lines, remainder);
            if !self.is_alike(&candidate, remainder, subjects)? {
                previous = Some(candidate);
            } else if candidate.lines != remainder.lines
                && self.is_some_commits(&candidate.lines)?
            {
                remainder.subtract(&candidate.lines);
            } else {
                previous = Some(candidate.clone());
                candidates.push(candidate);
            }
        }
        Ok(candidates)
    }

    /// Step `n` alone, or with the steps before it if together they are more like the remainder.
    fn extend(
        &self,
        previous: Option<Candidate>,
        n: usize,
        lines: LinesByFile,
        remainder: &Remainder,
    ) -> Candidate {
        let likeness = remainder.likeness(&lines);
        let alone = Candidate { last_step: n, step_count: 1, lines, likeness };
        let Some(mut joined) = previous.filter(|row| row.step_count < self.work.commits.len())
        else {
            return alone;
        };
        joined.lines.add(&alone.lines);
        let likeness = remainder.likeness(&joined.lines);
        if likeness <= alone.likeness.max(joined.likeness) {
            return alone;
        }
        Candidate { last_step: n, step_count: joined.step_count + 1, likeness, ..joined }
    }

    fn is_alike(
        &self,
        candidate: &Candidate,
        remainder: &Remainder,
        subjects: &Subjects<'_>,
    ) -> Result<bool> {
        // Messages are read only if they can make the difference.
        if !is_alike(candidate.likeness, true) {
            return Ok(false);
        }
        if subjects.are_carried_by(candidate.last_step)? {
            return Ok(true);
        }
        Ok(is_alike(candidate.likeness, false) && !self.keeps_old_lines(candidate, remainder)?)
    }

    /// Whether the work replaces some lines, and the trunk has them all still. The candidate then
    /// made a like change to other lines, such as raising another version from 2 to 3.
    fn keeps_old_lines(&self, candidate: &Candidate, remainder: &Remainder) -> Result<bool> {
        let step = &self.history.mainline().steps[candidate.last_step];
        let mut has_old_lines = false;
        for (at, file) in self.files.iter().enumerate() {
            let mut old_lines: HashSet<_> = remainder.lines.0[at].removed().collect();
            if old_lines.is_empty() {
                continue;
            }
            has_old_lines = true;
            if candidate.lines.0[at].removed().any(|line| old_lines.contains(line)) {
                return Ok(false);
            }
            let Some(edit) = file.all_paths().find_map(|path| step.edit(path)) else { continue };
            let text = none_if_unknown(self.differ.text(edit.after))?.flatten().unwrap_or_default();
            for line in lines(&text) {
                old_lines.remove(line);
            }
            if !old_lines.is_empty() {
                return Ok(false);
            }
        }
        Ok(has_old_lines)
    }

    /// Whether `lines` are those of one of the work's commits, or of its first few, unchanged.
    fn is_some_commits(&self, lines: &LinesByFile) -> Result<bool> {
        let commits = &self.work.commits;
        if commits.len() < 2 {
            return Ok(false);
        }
        for own in commits {
            let up_to_it = TrunkStep::read(self.repo, self.work.base, own.commit)?;
            let is_last = own.commit == commits[commits.len() - 1].commit;
            if self.has_lines(&self.step_of(own.commit)?, lines)?
                || !is_last && self.has_lines(&up_to_it, lines)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether [`Self::lines_of`] the step are `expected`. It stops at the first file that differs.
    fn has_lines(&self, step: &TrunkStep, expected: &LinesByFile) -> Result<bool> {
        let mut files = self.files.iter().zip(&expected.0);
        if files.clone().any(|(file, lines)| !lines.is_empty() && !file.is_changed_by(step)) {
            return Ok(false);
        }
        files.try_fold(true, |all, (file, lines)| Ok(all && self.file_lines(step, file)? == *lines))
    }

    /// The copies of the work's commits that came with step `n`.
    fn copies_in(&self, n: usize) -> impl Iterator<Item = Oid> {
        self.copies.iter().copied().filter(move |&copy| self.history.arrival(copy) == Some(n))
    }

    fn step_of(&self, commit: Oid) -> Result<TrunkStep> {
        TrunkStep::read(self.repo, self.repo.commit(commit)?.parent(), commit)
    }

    fn lines_of_work(&self) -> Result<LinesByFile> {
        self.lines_of(&TrunkStep::read(self.repo, self.work.base, self.work.head)?)
    }

    /// What a step changes in the work's files.
    fn lines_of(&self, step: &TrunkStep) -> Result<LinesByFile> {
        let by_file = self.files.iter().map(|file| self.file_lines(step, file));
        Ok(LinesByFile(by_file.collect::<Result<_>>()?))
    }

    /// What a step changes in one file. A file that the clone lacks has no lines.
    fn file_lines(&self, step: &TrunkStep, file: &FollowedFile) -> Result<NetLines> {
        let mut lines = NetLines::default();
        for edit in file.all_paths().filter_map(|path| step.edit(path)) {
            let edited = none_if_unknown(NetLines::of(self.differ, edit.before, edit.after))?;
            lines = lines.plus(edited.unwrap_or_default());
        }
        Ok(lines)
    }
}
