//! Looking for an edited copy in a clone that lacks the work's commits.

use super::likeness::{FileComparison, are_files_alike};
use crate::error::{Result, none_if_unknown};
use crate::git::Oid;
use crate::landing::differ::Differ;
use crate::landing::mainline::Mainline;
use crate::landing::sought::SoughtWork;
use crate::landing::step::TrunkStep;

pub struct FingerprintSearch<'a> {
    pub differ: &'a Differ<'a>,
    pub mainline: &'a Mainline,
    pub work: &'a SoughtWork<'a>,
    pub copies: &'a [Oid],
}

impl FingerprintSearch<'_> {
    /// The first step from `start` on that touches all of the work's files, and much as it did.
    pub fn find(&self, start: usize) -> Result<Option<usize>> {
        let mainline = self.mainline;
        let Some(first_file) = self.work.files.first() else { return Ok(None) };
        for &n in mainline.touching(&first_file.path).iter().filter(|&&n| n >= start) {
            let step = &mainline.steps[n];
            let touches_all = self.work.listed_paths().all(|path| step.edit(path).is_some());
            let is_copy = self.copies.contains(&step.commit);
            if touches_all && !is_copy && none_if_unknown(self.has_alike_files(step))? == Some(true)
            {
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
