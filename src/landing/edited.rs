//! For work that was not found: looking for a trunk commit that seems to be an edited copy of it.

use std::collections::BTreeSet;

use super::differ::Differ;
use super::followed::FollowedFile;
use super::history::History;
use super::likeness::{FileComparison, NetTokens, are_files_alike, carries_subject, is_alike};
use super::lines::NetLines;
use super::sought::SoughtWork;
use super::step::TrunkStep;
use crate::error::{Result, known};
use crate::git::{Oid, Repo};

/// A second walk along the trunk, for work that the exact search did not find.
///
/// It keeps the *remainder* of the work: its lines, less those that have landed unchanged. A step
/// that brings whole files or whole commits unchanged only shrinks the remainder, so a plain partial
/// landing is never taken for an edited one. Any other step that touches most of the remaining files
/// is compared with the remainder by its tokens, and the most alike is the answer.
pub struct EditedCopySearch<'a> {
    pub repo: &'a Repo,
    pub differ: &'a Differ<'a>,
    pub history: &'a History,
    pub work: &'a SoughtWork<'a>,
    /// The files as the exact search left them. Empty without the work's commits.
    pub files: &'a [FollowedFile],
    /// The trunk commits that have the fingerprint of one of the work's commits.
    pub copies: Vec<Oid>,
}

/// Some lines for each of the work's files, in their order.
#[derive(Clone, PartialEq)]
struct LinesByFile(Vec<NetLines>);

impl LinesByFile {
    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| ours.add(theirs));
    }

    fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| ours.subtract(theirs));
    }

    fn is_empty(&self) -> bool {
        self.0.iter().all(NetLines::is_empty)
    }

    /// Whether each file that this changes at all has the same change in `other`.
    fn is_some_files_of(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours.is_empty() || ours == theirs)
    }

    fn tokens(&self) -> NetTokens {
        let mut tokens = NetTokens::default();
        self.0.iter().for_each(|lines| tokens.add(lines));
        tokens
    }
}

/// The lines of the work that the trunk has not gained unchanged.
struct Remainder {
    lines: LinesByFile,
    tokens: NetTokens,
}

impl Remainder {
    fn new(lines: LinesByFile) -> Self {
        Self { tokens: lines.tokens(), lines }
    }

    fn subtract(&mut self, landed: &LinesByFile) {
        self.lines.subtract(landed);
        self.tokens = self.lines.tokens();
    }
}

/// One step, or several in a row as a rebase leaves them, compared with the remainder.
#[derive(Clone)]
struct Candidate {
    last_step: usize,
    step_count: usize,
    lines: LinesByFile,
    likeness: u32,
}

impl EditedCopySearch<'_> {
    /// The likeliest mainline commit from step `start` on, unless a later one takes it back.
    pub fn find(&self, start: usize) -> Result<Option<Oid>> {
        let found =
            if self.work.has_commits { self.by_tokens(start) } else { self.by_fingerprints(start) };
        let Some(n) = known(found)?.flatten() else { return Ok(None) };
        let mainline = self.history.mainline();
        let step = &mainline.steps[n];
        let mut is_undone = false;
        let mut latest = step;
        for &later in mainline.with_shape(step.shape()).iter().filter(|&&later| later > n) {
            // A revert of the revert brings it back.
            if known(mainline.steps[later].undoes(self.differ, latest))? == Some(true) {
                latest = &mainline.steps[later];
                is_undone = !is_undone;
            }
        }
        Ok(if is_undone { None } else { Some(step.commit) })
    }

    fn by_tokens(&self, start: usize) -> Result<Option<usize>> {
        let paths = self.files.iter().flat_map(FollowedFile::all_paths);
        let touching = paths.flat_map(|path| self.history.mainline().touching(path));
        let steps: BTreeSet<_> = touching.copied().filter(|&n| n >= start).collect();
        let steps = Vec::from_iter(steps);
        let mut remainder = None;
        let mut best: Option<Candidate> = None;
        // A rebase leaves one step for each commit, so steps in a row are taken together.
        let may_be_rebased = self.work.commits.len() > 1;
        for row in steps.chunk_by(|&one, &next| may_be_rebased && next == one + 1) {
            let has_copy = row.iter().any(|&n| self.copies_in(n).next().is_some());
            if !has_copy && !self.touches_most(row, remainder.as_ref()) {
                continue;
            }
            let remainder = match &mut remainder {
                Some(remainder) => remainder,
                None => remainder.insert(Remainder::new(self.lines_up_to(self.work.head)?)),
            };
            for candidate in self.candidates_in(row, remainder)? {
                if best.as_ref().is_none_or(|best| candidate.likeness > best.likeness) {
                    best = Some(candidate);
                }
            }
        }
        Ok(best.map(|best| best.last_step))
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
            let is_touched = |path| row.iter().any(|&n| steps[n].edit(path).is_some());
            touched += usize::from(file.all_paths().any(is_touched));
        }
        touched > 0 && 2 * touched >= remaining
    }

    /// The candidates in a row of steps that are alike enough. What the steps land unchanged is
    /// taken off the remainder.
    fn candidates_in(&self, row: &[usize], remainder: &mut Remainder) -> Result<Vec<Candidate>> {
        let mut edited_steps = Vec::new();
        for &n in row {
            let mut lines = self.lines_of(&self.history.mainline().steps[n])?;
            for copy in self.copies_in(n) {
                let copied = self.lines_of_commit(copy)?;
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
            if !self.is_alike(&candidate)? {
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
        let likeness = lines.tokens().likeness(&remainder.tokens);
        let alone = Candidate { last_step: n, step_count: 1, lines, likeness };
        let Some(mut joined) = previous.filter(|row| row.step_count < self.work.commits.len())
        else {
            return alone;
        };
        joined.lines.add(&alone.lines);
        let likeness = joined.lines.tokens().likeness(&remainder.tokens);
        if likeness <= alone.likeness.max(joined.likeness) {
            return alone;
        }
        Candidate { last_step: n, step_count: joined.step_count + 1, likeness, ..joined }
    }

    fn is_alike(&self, candidate: &Candidate) -> Result<bool> {
        // Messages are read only if they can make the difference.
        if !is_alike(candidate.likeness, true) {
            return Ok(false);
        }
        Ok(is_alike(candidate.likeness, self.carries_a_subject(candidate.last_step)?))
    }

    /// Whether the message of step `n`, or of a commit that it merged, has the subject of one of the
    /// work's commits.
    fn carries_a_subject(&self, n: usize) -> Result<bool> {
        let mut messages = self.history.mainline().steps[n].message(self.repo)?;
        for side in self.history.side_steps(self.repo, n)? {
            messages += &format!("\n{}", side.message(self.repo)?);
        }
        for own in &self.work.commits {
            let Some((_, message)) = known(self.repo.parents_and_message(own.commit))? else {
                continue;
            };
            let message = String::from_utf8_lossy(&message);
            if carries_subject(&messages, message.lines().next().unwrap_or_default()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `lines` are those of one of the work's commits, or of its first few, unchanged.
    fn is_some_commits(&self, lines: &LinesByFile) -> Result<bool> {
        let [earlier @ .., last] = &self.work.commits[..] else { return Ok(false) };
        for own in earlier {
            if *lines == self.lines_up_to(own.commit)?
                || *lines == self.lines_of_commit(own.commit)?
            {
                return Ok(true);
            }
        }
        Ok(!earlier.is_empty() && *lines == self.lines_of_commit(last.commit)?)
    }

    /// The copies of the work's commits that came with step `n`.
    fn copies_in(&self, n: usize) -> impl Iterator<Item = Oid> {
        self.copies.iter().copied().filter(move |&copy| self.history.arrival(copy) == Some(n))
    }

    /// What the work had changed as of one of its commits.
    fn lines_up_to(&self, commit: Oid) -> Result<LinesByFile> {
        self.lines_of(&TrunkStep::read(self.repo, self.work.base, commit)?)
    }

    fn lines_of_commit(&self, commit: Oid) -> Result<LinesByFile> {
        self.lines_of(&TrunkStep::read(self.repo, self.repo.commit(commit)?.parent(), commit)?)
    }

    /// What a step changes in the work's files. A file that the clone lacks is left out.
    fn lines_of(&self, step: &TrunkStep) -> Result<LinesByFile> {
        let mut by_file = Vec::new();
        for file in self.files {
            let mut lines = NetLines::default();
            for edit in file.all_paths().filter_map(|path| step.edit(path)) {
                let edited = known(NetLines::of(self.differ, edit.before, edit.after))?;
                lines.add(&edited.unwrap_or_default());
            }
            by_file.push(lines);
        }
        Ok(LinesByFile(by_file))
    }

    /// Without the work's commits: the first step that touches all of its files, and much as it did.
    fn by_fingerprints(&self, start: usize) -> Result<Option<usize>> {
        let mainline = self.history.mainline();
        let Some(first_file) = self.work.files.first() else { return Ok(None) };
        for &n in mainline.touching(&first_file.path).iter().filter(|&&n| n >= start) {
            let step = &mainline.steps[n];
            let touches_all = self.work.listed_paths().all(|path| step.edit(path).is_some());
            let is_copy = self.copies.contains(&step.commit);
            if touches_all && !is_copy && known(self.has_alike_files(step))? == Some(true) {
                return Ok(Some(n));
            }
        }
        Ok(None)
    }

    fn has_alike_files(&self, step: &TrunkStep) -> Result<bool> {
        let mut files = Vec::new();
        for file in self.work.files {
            let mut commit_growth = 0;
            for edit in file.paths().filter_map(|path| step.edit(path)) {
                commit_growth += self.differ.growth(edit.before, edit.after)?;
            }
            let work_growth = file.print.growth;
            let has_equal_fingerprint =
                commit_growth == work_growth && step.changes_file(self.differ, file)?;
            files.push(FileComparison { has_equal_fingerprint, work_growth, commit_growth });
        }
        let growth = files.iter().map(|file| file.commit_growth).sum();
        let touches_other_files = step.shape() != self.work.whole.shape;
        Ok(are_files_alike(&files, touches_other_files) && !self.is_growth_of_first_commits(growth))
    }

    /// Whether a squash of only the first few commits would have this growth.
    fn is_growth_of_first_commits(&self, growth: i64) -> bool {
        let mut sum = 0;
        let mut sums = Vec::new();
        for fingerprint in self.work.commits.iter().filter_map(|commit| commit.fingerprint) {
            sum += fingerprint.growth;
            sums.push(sum);
        }
        growth != sum && sums.contains(&growth)
    }
}
