//! `diff-size`: far more changed lines than were expected.

use std::collections::{BTreeMap, HashMap, HashSet};

use imara_diff::{Algorithm, Diff, InternedInput};

use super::files::{is_generated, is_unreadable, why_unreadable};
use super::{CheckFinding, CheckOutcome};
use crate::git::diff::{Content, File};
use crate::model::drift::{Check, DiffSize};
use crate::model::{Card, RepoPath};

/// The most lines that may change, and the rule that says so. The stricter limit counts.
pub fn allowance(rules: &DiffSize, card: Option<&Card>) -> Option<(u64, String)> {
    let of_card = card.and_then(|card| card.size).map(u64::from).map(|size| {
        let most = (3 * size).max(size + 50);
        (most, format!("The card expects about {size} changed lines, and allows {most}."))
    });
    let of_project = rules
        .limit
        .map(|most| (u64::from(most), format!("The project allows {most} changed lines a card.")));
    of_card.into_iter().chain(of_project).min()
}

fn changed_lines(before: &str, after: &str) -> u64 {
    let diff = Diff::compute(Algorithm::Histogram, &InternedInput::new(before, after));
    u64::from(diff.count_additions()) + u64::from(diff.count_removals())
}

/// The lines that are long enough to help identify a file.
fn distinctive_lines(text: &str) -> HashSet<&str> {
    text.lines().filter(|line| line.len() > 3).collect()
}

/// The files that a change deletes, among which each added file looks for its old name.
struct DeletedFiles<'a> {
    /// A file becomes `None` once it is known to have been renamed.
    files: Vec<Option<&'a File>>,
    /// For each distinctive line, the indices of the files that had it.
    by_line: HashMap<&'a str, Vec<usize>>,
}

impl<'a> DeletedFiles<'a> {
    fn new(files: Vec<&'a File>) -> Self {
        let mut by_line = HashMap::<_, Vec<_>>::new();
        for (index, file) in files.iter().enumerate() {
            for line in distinctive_lines(file.before.text()) {
                by_line.entry(line).or_default().push(index);
            }
        }
        Self { files: files.into_iter().map(Some).collect(), by_line }
    }

    /// The index of the file with the same content as `added`, or else with most of its lines.
    fn most_similar(&self, added: &File) -> Option<usize> {
        /// A line in more files than this is boilerplate, and identifies none of them.
        const MAX_SHARERS: usize = 20;
        let is_identical = |old: &Option<&File>| old.is_some_and(|old| old.before == added.after);
        if let Some(index) = self.files.iter().position(is_identical) {
            return Some(index);
        }
        let mut shared_lines = BTreeMap::<usize, usize>::new();
        for line in distinctive_lines(added.after.text()) {
            let sharers = self.by_line.get(line).filter(|sharers| sharers.len() <= MAX_SHARERS);
            for &index in sharers.into_iter().flatten() {
                *shared_lines.entry(index).or_default() += 1;
            }
        }
        let unmatched = shared_lines.into_iter().filter(|&(index, _)| self.files[index].is_some());
        unmatched.max_by_key(|&(_, shared)| shared).map(|(index, _)| index)
    }

    /// Treats `added` as a rename if that changes fewer lines than `as_new`, and returns how many.
    fn take_as_rename(&mut self, added: &File, as_new: u64) -> Option<u64> {
        if self.files.is_empty() {
            return None;
        }
        let index = self.most_similar(added)?;
        let as_rename = changed_lines(self.files[index]?.before.text(), added.after.text());
        if as_rename >= as_new {
            return None;
        }
        self.files[index] = None;
        Some(as_rename)
    }
}

/// Each file's changed lines. A renamed file counts only for what changed in it.
fn count_by_file<'a>(files: &[&'a File]) -> Vec<(u64, &'a RepoPath)> {
    let (deleted, present): (Vec<&File>, Vec<&File>) =
        files.iter().partition(|file| file.after == Content::Absent);
    let mut deleted = DeletedFiles::new(deleted);
    let mut counts = Vec::new();
    for file in present {
        let mut lines = changed_lines(file.before.text(), file.after.text());
        if file.before == Content::Absent {
            lines = deleted.take_as_rename(file, lines).unwrap_or(lines);
        }
        counts.push((lines, &file.path));
    }
    for file in deleted.files.into_iter().flatten() {
        counts.push((changed_lines(file.before.text(), ""), &file.path));
    }
    counts
}

pub(super) fn check(rules: &DiffSize, card: Option<&Card>, files: &[File]) -> CheckOutcome {
    let Some((most, rule)) = allowance(rules, card) else { return CheckOutcome::default() };
    let files: Vec<_> = files.iter().filter(|file| !is_generated(rules, file)).collect();
    let counts = count_by_file(&files);
    let total: u64 = counts.iter().map(|(lines, _)| lines).sum();
    if total > most
        && let Some((lines, path)) = counts.iter().max()
    {
        return CheckOutcome::of([CheckFinding::new(
            Check::DiffSize,
            format!("{total} lines changed, {lines} of them in {path}"),
            rule,
            "Move the rest to a card of its own with `git board add`, or restate the size with \
             `git board edit --size`.",
        )]);
    }
    match files.iter().find(|file| is_unreadable(file)) {
        Some(file) => CheckOutcome::doubtful(why_unreadable(&file.path)),
        None => CheckOutcome::clean(),
    }
}
