//! Telling a move from a removal: the work's lines have left their place, but are they elsewhere?

use std::collections::{HashMap, HashSet};

use super::change::FileChange;
use super::differ::Differ;
use super::lines::{has_word, lines};
use crate::error::{Result, none_if_unknown};
use crate::git::Edit;

/// A line of this many bytes is unlikely to be written twice by chance.
const LONG_LINE: usize = 30;
/// A shorter line that begins with one of these is common in any project.
const COMMON_OPENINGS: [&str; 24] = [
    "break", "case", "catch", "continue", "default", "done", "elif", "else", "end", "except", "fi",
    "finally", "from", "if", "import", "include", "none", "ok", "package", "pass", "require",
    "return", "try", "use",
];

type LineSet<'a> = HashSet<&'a [u8]>;

/// The lines that some changes added, without their indentation.
///
/// The changes have *moved* if more than half of these, by bytes, are found elsewhere. Common lines
/// such as `return None` turn up everywhere, so they are left out of that sum unless there is
/// nothing else.
pub struct AddedLines {
    /// Each line, and whether it is specific to the work: not common, and new to its files.
    lines: HashMap<Vec<u8>, bool>,
}

impl AddedLines {
    pub fn of(differ: &Differ<'_>, changes: &[FileChange]) -> Result<Self> {
        let mut texts = Vec::new();
        for change in changes {
            // The lines of the other files still show where the work went.
            let before = none_if_unknown(differ.text(change.before))?;
            let after = none_if_unknown(differ.text(change.after))?;
            if let Some((before, after)) = before.zip(after) {
                texts.push([before.unwrap_or_default(), after.unwrap_or_default()]);
            }
        }
        Ok(Self::between(texts.iter().map(|[before, after]| (&before[..], &after[..]))))
    }

    fn between<'a>(texts: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Self {
        let mut counts = HashMap::<&[u8], [usize; 2]>::new();
        for (before, after) in texts {
            for (side, text) in [before, after].into_iter().enumerate() {
                for line in trimmed_lines(text).filter(|line| has_word(line)) {
                    counts.entry(line).or_default()[side] += 1;
                }
            }
        }
        let mut lines = HashMap::new();
        for (line, [before, after]) in counts {
            if after > before {
                lines.insert(line.to_vec(), before == 0 && !is_common(line));
            }
        }
        Self { lines }
    }

    /// Whether some line is specific enough for [`Self::are_copied_by`] to find.
    pub fn has_specific_line(&self) -> bool {
        self.lines.values().any(|&is_specific| is_specific)
    }

    /// Whether `edits`, which remove the lines from their place, put most of them somewhere else.
    pub fn are_moved_by(&self, differ: &Differ<'_>, edits: &[Edit]) -> Result<bool> {
        if self.lines.is_empty() {
            return Ok(false);
        }
        let mut gains = HashMap::<&[u8], i64>::new();
        let mut unreadable = Ok(false);
        for edit in edits {
            for (version, sign) in [(edit.before, -1), (edit.after, 1)] {
                let text = differ.text(version);
                match &text {
                    Ok(text) => {
                        for line in self.occurrences_in(text.as_deref().unwrap_or_default()) {
                            *gains.entry(line).or_default() += sign;
                        }
                    }
                    Err(_) => unreadable = text.map(|_| false),
                }
            }
        }
        gains.retain(|_, gain| *gain >= 0);
        if self.are_mostly(&gains.into_keys().collect()) { Ok(true) } else { unreadable }
    }

    /// Whether `edits`, which span other commits than the removal, copy most of the lines.
    ///
    /// A week of other people's commits adds many lines, so this asks more than a move within one
    /// commit does: see [`Self::copied_between`]. A file that the clone lacks holds no copy.
    pub fn are_copied_by(&self, differ: &Differ<'_>, edits: &[Edit]) -> Result<bool> {
        let mut copied = LineSet::new();
        for edit in edits {
            let Some(after) = none_if_unknown(differ.text(edit.after))?.flatten() else { continue };
            if self.copied_between(b"", &after).is_empty() {
                continue;
            }
            if let Some(before) = none_if_unknown(differ.text(edit.before))? {
                copied.extend(self.copied_between(before.as_deref().unwrap_or_default(), &after));
            }
        }
        Ok(self.are_mostly(&copied))
    }

    /// The lines that are new in one file, if they can hardly be there by chance: one is specific to
    /// the work, and either it is long or it did not come alone.
    fn copied_between(&self, before: &[u8], after: &[u8]) -> LineSet<'_> {
        let mut new_lines: LineSet<'_> = self.occurrences_in(after).collect();
        for line in self.occurrences_in(before) {
            new_lines.remove(line);
        }
        let is_telling =
            |line: &&[u8]| self.lines[*line] && (new_lines.len() > 1 || line.len() >= LONG_LINE);
        if new_lines.iter().any(is_telling) { new_lines } else { LineSet::new() }
    }

    /// Each line of `text` that is one of these, as often as it occurs.
    fn occurrences_in<'a>(&'a self, text: &[u8]) -> impl Iterator<Item = &'a [u8]> {
        trimmed_lines(text).filter_map(|line| Some(self.lines.get_key_value(line)?.0.as_slice()))
    }

    fn are_mostly(&self, found: &LineSet<'_>) -> bool {
        let counts_all = !self.has_specific_line();
        let mut total = 0;
        let mut found_bytes = 0;
        for (line, &is_specific) in &self.lines {
            if is_specific || counts_all {
                total += line.len();
                found_bytes += if found.contains(line.as_slice()) { line.len() } else { 0 };
            }
        }
        2 * found_bytes > total
    }
}

fn trimmed_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    lines(text).map(<[u8]>::trim_ascii)
}

fn is_common(line: &[u8]) -> bool {
    let mut words = line.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let first = words.find(|word| !word.is_empty()).unwrap_or_default();
    line.len() < LONG_LINE
        && COMMON_OPENINGS.iter().any(|opening| first.eq_ignore_ascii_case(opening.as_bytes()))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const HELPER: &str = "import os\ndef helper():\n  cache.clear()\n  return None\n";
    const GUARD: &str = "if err != nil {\n  return err\n}\n";
    const LONG: &str = "retry(upload, attempts=3, backoff=2)\n";

    #[rstest]
    #[case::all_of_it(HELPER, "", HELPER, true)]
    #[case::indented(HELPER, "class A:\n", "class A:\n  def helper():\n    cache.clear()\n", true)]
    #[case::only_its_common_lines(HELPER, "", "import os\nreturn None\n", false)]
    #[case::one_short_line(HELPER, "", "cache.clear()\n", false)]
    #[case::it_was_there_already(HELPER, HELPER, HELPER, false)]
    #[case::work_of_common_lines(GUARD, "", GUARD, false)]
    #[case::work_of_one_short_line("debug = true\n", "", "debug = true\n", false)]
    #[case::work_of_one_long_line(LONG, "", LONG, true)]
    fn copies(
        #[case] work: &str,
        #[case] before: &str,
        #[case] after: &str,
        #[case] is_copy: bool,
    ) {
        let added = AddedLines::between([(&b""[..], work.as_bytes())].into_iter());
        let copied = added.copied_between(before.as_bytes(), after.as_bytes());
        assert_eq!(added.are_mostly(&copied), is_copy);
    }
}
