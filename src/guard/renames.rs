//! Telling a renamed file from a new one, so that only what changed in it counts.

use std::collections::{BTreeMap, HashMap, HashSet};

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::git::diff::{Content, File};

pub fn diff(before: &str, after: &str) -> Diff {
    Diff::compute(Algorithm::Histogram, &InternedInput::new(before, after))
}

pub fn changed_lines(before: &str, after: &str) -> u64 {
    let diff = diff(before, after);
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

    /// The text that `added` had under its old name, if that makes for fewer changed lines.
    fn take_as_rename(&mut self, added: &File) -> Option<&'a str> {
        if self.files.is_empty() {
            return None;
        }
        let index = self.most_similar(added)?;
        let before = self.files[index]?.before.text();
        let after = added.after.text();
        if changed_lines(before, after) >= changed_lines("", after) {
            return None;
        }
        self.files[index] = None;
        Some(before)
    }
}

/// Each file with its text before the change. A renamed file comes once, under its new name.
pub fn with_earlier_text<'a>(files: &[&'a File]) -> Vec<(&'a str, &'a File)> {
    let (deleted, present): (Vec<&File>, Vec<&File>) =
        files.iter().partition(|file| file.after == Content::Absent);
    let mut deleted = DeletedFiles::new(deleted);
    let mut pairs = Vec::new();
    for file in present {
        let is_new = file.before == Content::Absent;
        let renamed = if is_new { deleted.take_as_rename(file) } else { None };
        pairs.push((renamed.unwrap_or(file.before.text()), file));
    }
    pairs.extend(deleted.files.into_iter().flatten().map(|file| (file.before.text(), file)));
    pairs
}
