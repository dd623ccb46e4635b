//! The change between two versions of a text file, and whether a third version has that change.
//!
//! Every comparison is exact to the byte: indentation and line ends count.

use std::collections::HashMap;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
use memchr::{memchr, memmem, memrchr};

/// Finding unique context reads both versions once for each hunk. If that comes to more bytes than
/// this, every hunk gets three lines of context, unique or not.
const SEARCH_BUDGET: usize = 64 << 20;

/// A run of replaced lines, as byte ranges of the two versions.
#[derive(Clone, Debug)]
struct Hunk {
    old: Range<usize>,
    new: Range<usize>,
}

fn hunks(before: &[u8], after: &[u8]) -> Vec<Hunk> {
    fn line_starts(text: &[u8]) -> Vec<usize> {
        let ends = memchr::memchr_iter(b'\n', text).map(|at| at + 1);
        [0].into_iter().chain(ends).chain([text.len()]).collect()
    }
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    let old_starts = line_starts(before);
    let new_starts = line_starts(after);
    let bytes = |starts: &[usize], lines: Range<u32>| {
        starts[lines.start as usize]..starts[lines.end as usize]
    };
    let in_bytes = |hunk: imara_diff::Hunk| Hunk {
        old: bytes(&old_starts, hunk.before),
        new: bytes(&new_starts, hunk.after),
    };
    diff.hunks().map(in_bytes).collect()
}

/// Whether another change to the same original has the hunk `ours`. Our change gives the text
/// `after`. The other has the hunks `theirs`, and gives `text`.
fn is_among(ours: &Hunk, after: &[u8], theirs: &[Hunk], text: &[u8]) -> bool {
    let added = &after[ours.new.clone()];
    let first = theirs.partition_point(|other| other.old.end < ours.old.end);
    theirs[first..].iter().take(2).any(|other| {
        let their_lines = &text[other.new.clone()];
        let same_start = other.old.start == ours.old.start;
        let same_end = other.old.end == ours.old.end;
        if same_start && same_end && their_lines == added {
            return true;
        }
        // A conflict that was resolved by keeping both sides leaves ours at one end.
        let comes_first = same_start && their_lines.starts_with(added) && added.ends_with(b"\n");
        let comes_last = same_end
            && other.old.start <= ours.old.start
            && their_lines.strip_suffix(added).is_some_and(|rest| rest.ends_with(b"\n"));
        !added.trim_ascii().is_empty() && (comes_first || comes_last)
    })
}

/// Whether `new` has more than `old` of every line in `added` that is not blank. Among repeated
/// lines, a diff can show an insertion that was kept at some distance from where it was made.
fn has_gained(added: &[u8], old: &[u8], new: &[u8]) -> bool {
    let lines = |text| <[u8]>::split_inclusive(text, |&byte| byte == b'\n');
    let mut gains: HashMap<_, i64> =
        lines(added).filter(|line| !line.trim_ascii().is_empty()).map(|line| (line, 0)).collect();
    for (text, gain) in [(old, -1), (new, 1)] {
        for line in lines(text) {
            gains.entry(line).and_modify(|sum| *sum += gain);
        }
    }
    !gains.is_empty() && gains.values().all(|&gain| gain > 0)
}

/// One side of a hunk, with some lines of context above and below.
///
/// If the context would run past an end of the file, the window is *pinned* to that end, and occurs
/// in another text only at the same end.
#[derive(Clone, Debug)]
struct Window {
    bytes: Range<usize>,
    at_start: bool,
    at_end: bool,
}

impl Window {
    fn around(text: &[u8], range: &Range<usize>, lines: usize) -> Self {
        let mut window = Self { bytes: range.clone(), at_start: false, at_end: false };
        for _ in 0..lines {
            let Range { start, end } = window.bytes;
            window.at_start = start == 0;
            window.at_end = end == text.len();
            let above = memrchr(b'\n', &text[..start.saturating_sub(1)]).map_or(0, |at| at + 1);
            let below = memchr(b'\n', &text[end..]).map_or(text.len(), |at| end + at + 1);
            window.bytes = above..below;
        }
        window
    }

    /// How often this window, which is a part of `source`, occurs in `text`. It counts to two at most.
    fn occurrences(&self, source: &[u8], text: &[u8]) -> usize {
        let needle = &source[self.bytes.clone()];
        let begins_line = |at: usize| at == 0 || text[at - 1] == b'\n';
        if self.at_end || !needle.ends_with(b"\n") && !needle.is_empty() {
            let placed = |at| begins_line(at) && (at == 0 || !self.at_start);
            return usize::from(text.ends_with(needle) && placed(text.len() - needle.len()));
        }
        if self.at_start {
            return usize::from(text.starts_with(needle));
        }
        let finder = memmem::Finder::new(needle);
        let mut from = 0;
        let mut found = 0;
        while found < 2
            && let Some(at) = text.get(from..).and_then(|rest| finder.find(rest))
        {
            found += usize::from(begins_line(from + at));
            from += at + 1;
        }
        found
    }
}

/// The change from one version of a text file to another, which can be looked for in a third.
///
/// It is looked for in two ways. [`Self::is_contained_in`] diffs the third version against the
/// original and looks for each hunk among the result. That is strict, and it is what confirms a
/// landing. The other way looks for each hunk's *windows*: its old and its new lines, with just enough
/// context to be unique. That needs no common original, so it serves for fingerprints, and to see that
/// a much later version lacks the change.
///
/// For example, adding `X` after the second `b` of the lines `a b c a b d` has the old window `b d` and
/// the new window `b X d`. A version with `b d` and no `b X d` lacks the change, whatever else it has.
pub struct Patch<T> {
    before: T,
    after: T,
    hunks: Vec<Hunk>,
    /// Each hunk's old and new window.
    windows: Vec<(Window, Window)>,
}

impl<T: AsRef<[u8]>> Patch<T> {
    pub fn new(before: T, after: T) -> Self {
        let (old, new) = (before.as_ref(), after.as_ref());
        let hunks = hunks(old, new);
        let seeks_unique = hunks.len().saturating_mul(old.len() + new.len()) <= SEARCH_BUDGET;
        let windows_of = |hunk: &Hunk| {
            let mut lines = if seeks_unique { 1 } else { 3 };
            loop {
                let old_window = Window::around(old, &hunk.old, lines);
                let new_window = Window::around(new, &hunk.new, lines);
                let unique = |window: &Window, own, other| {
                    window.occurrences(own, own) == 1 && window.occurrences(own, other) == 0
                };
                if !seeks_unique || unique(&old_window, old, new) && unique(&new_window, new, old) {
                    return (old_window, new_window);
                }
                lines *= 2;
            }
        };
        let windows = hunks.iter().map(windows_of).collect();
        Self { before, after, hunks, windows }
    }

    fn texts(&self) -> (&[u8], &[u8]) {
        (self.before.as_ref(), self.after.as_ref())
    }

    /// Feeds the change to a fingerprint: the same edit in the same place gives the same bytes,
    /// whatever else differs in the file.
    pub fn hash_into(&self, hasher: &mut blake3::Hasher) {
        let (before, after) = self.texts();
        for (old_window, new_window) in &self.windows {
            for (text, window) in [(before, old_window), (after, new_window)] {
                hasher.update(&[window.at_start.into(), window.at_end.into()]);
                hasher.update(&(window.bytes.len() as u64).to_le_bytes());
                hasher.update(&text[window.bytes.clone()]);
            }
        }
    }

    /// For each hunk, whether `text` has its old window and not its new one.
    fn absences(&self, text: &[u8]) -> impl Iterator<Item = bool> {
        let (before, after) = self.texts();
        self.windows.iter().map(move |(old_window, new_window)| {
            old_window.occurrences(before, text) > 0 && new_window.occurrences(after, text) == 0
        })
    }

    /// Whether `text` still has the old lines of every hunk.
    pub fn is_absent_from(&self, text: &[u8]) -> bool {
        self.absences(text).all(|is_absent| is_absent)
    }

    /// Of how many hunks `text` still has the old lines.
    pub fn hunks_absent_from(&self, text: &[u8]) -> usize {
        self.absences(text).filter(|&is_absent| is_absent).count()
    }

    /// Whether `text` has the new lines of some hunk, in their context.
    pub fn is_partly_in(&self, text: &[u8]) -> bool {
        self.windows
            .iter()
            .any(|(_, new_window)| new_window.occurrences(self.after.as_ref(), text) > 0)
    }

    /// Whether the change from the original to `text` has every one of the hunks, in the same places.
    pub fn is_contained_in(&self, text: &[u8]) -> bool {
        let (before, after) = self.texts();
        if self.hunks.iter().any(|hunk| memmem::find(text, &after[hunk.new.clone()]).is_none()) {
            return false;
        }
        let theirs = hunks(before, text);
        self.hunks.iter().all(|ours| is_among(ours, after, &theirs, text))
    }

    /// Whether a merge with `other` gave `merged` by taking the other side over one of our edits.
    pub fn is_dropped(&self, other: &[u8], merged: &[u8]) -> bool {
        /// The hunks that overlap or adjoin `ours`, each as its place and its new lines.
        fn near<'a>(ours: &Hunk, hunks: &[Hunk], text: &'a [u8]) -> Vec<(Range<usize>, &'a [u8])> {
            let first = hunks.partition_point(|hunk| hunk.old.end < ours.old.start);
            let touching = hunks[first..].iter().take_while(|hunk| hunk.old.start <= ours.old.end);
            touching.map(|hunk| (hunk.old.clone(), &text[hunk.new.clone()])).collect()
        }
        let (before, after) = self.texts();
        if self.merge_into(other).is_some_and(|clean| clean == merged) {
            return false;
        }
        let theirs = hunks(before, other);
        let result = hunks(before, merged);
        self.hunks.iter().any(|ours| {
            !is_among(ours, after, &result, merged)
                && near(ours, &result, merged) == near(ours, &theirs, other)
                && !has_gained(&after[ours.new.clone()], other, merged)
        })
    }

    /// The result of merging the patch into `text`, unless they conflict.
    pub fn merge_into(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (before, after) = self.texts();
        let ours = self.hunks.iter().map(|hunk| (hunk.old.clone(), &after[hunk.new.clone()]));
        let theirs = hunks(before, text).into_iter().map(|hunk| (hunk.old, &text[hunk.new]));
        let mut edits: Vec<_> = ours.chain(theirs).collect();
        edits.sort_by_key(|(old, _)| (old.start, old.end));
        edits.dedup();
        let mut merged = Vec::new();
        let mut copied = 0;
        for (n, (old, new)) in edits.iter().enumerate() {
            if old.start < copied || n > 0 && edits[n - 1].0 == *old {
                return None;
            }
            merged.extend_from_slice(&before[copied..old.start]);
            merged.extend_from_slice(new);
            copied = old.end;
        }
        merged.extend_from_slice(&before[copied..]);
        Some(merged)
    }

    /// Whether going from `old` to `new` removes just the lines that the patch added and restores
    /// those that it removed, even though the lines around them have changed.
    pub fn is_undone_between(&self, old: &[u8], new: &[u8]) -> bool {
        let (before, after) = self.texts();
        if old.len() + before.len() != new.len() + after.len() {
            return false;
        }
        let ours = self.hunks.iter().map(|h| (&after[h.new.clone()], &before[h.old.clone()]));
        ours.eq(hunks(old, new).into_iter().map(|h| (&old[h.old], &new[h.new])))
            && !self.is_contained_in(new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One line for each character.
    fn lines(text: &str) -> Vec<u8> {
        text.bytes().flat_map(|byte| [byte, b'\n']).collect()
    }

    fn patch(before: &str, after: &str) -> Patch<Vec<u8>> {
        Patch::new(lines(before), lines(after))
    }

    fn fingerprint(patch: &Patch<impl AsRef<[u8]>>) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        patch.hash_into(&mut hasher);
        hasher.finalize()
    }

    #[test]
    fn a_fingerprint_ignores_the_rest_of_the_file() {
        assert_eq!(
            fingerprint(&patch("abcde", "abcXde")),
            fingerprint(&patch("YZbcdef", "YZbcXdef"))
        );
    }

    #[test]
    fn a_fingerprint_tells_places_apart_among_repeated_lines() {
        let base = "1abcdef2abcdef3";
        assert_ne!(
            fingerprint(&patch(base, "1abcXdef2abcdef3")),
            fingerprint(&patch(base, "1abcdef2abcXdef3"))
        );
    }

    #[test]
    fn a_fingerprint_tells_indentation_apart() {
        assert_ne!(
            fingerprint(&Patch::new("a\nb\n", "a\n x\nb\n")),
            fingerprint(&Patch::new("a\nb\n", "a\n  x\nb\n"))
        );
    }

    #[test]
    fn containment_needs_every_edit_in_its_place() {
        let patch = patch("abcdefg", "aXbcdeg");
        for text in ["aXbcdeg", "aXbcYdeg", "aXYbcdeg", "aYXbcdeg"] {
            assert!(patch.is_contained_in(&lines(text)), "{text}");
        }
        for text in ["abcdefg", "aXbcdefg", "abXcdeg", "aXbcdeYg"] {
            assert!(!patch.is_contained_in(&lines(text)), "{text}");
        }
    }

    #[test]
    fn a_later_edit_is_not_absence() {
        let patch = patch("abcde", "abXde");
        assert!(patch.is_absent_from(&lines("YbcdZ")));
        assert!(!patch.is_absent_from(&lines("abYde")));
        assert!(!patch.is_absent_from(&lines("abXde")));
    }

    #[test]
    fn an_undo_is_seen_between_changed_neighbours() {
        let patch = patch("ab", "abX");
        assert!(patch.is_undone_between(&lines("abXY"), &lines("abY")));
        assert!(!patch.is_undone_between(&lines("XabX"), &lines("abX")));
    }

    #[test]
    fn a_merge_that_takes_their_side_of_one_edit_drops_it() {
        let (patch, other) = (patch("abcde", "aXcdY"), lines("aZcde"));
        assert!(patch.is_dropped(&other, &lines("aZcdY")));
        assert!(!patch.is_dropped(&other, &lines("aXcdY")));
        assert!(!patch.is_dropped(&other, &lines("aWcdY")));
    }

    #[test]
    fn a_changelog_that_keeps_both_new_sections_drops_neither() {
        let (patch, other) = (patch("T 1- a", "T 2- b  1- a"), lines("T 3- U1- a"));
        assert!(!patch.is_dropped(&other, &lines("T 3- U  2- b  1- a")));
        assert!(patch.is_dropped(&other, &other));
    }

    #[test]
    fn merging_keeps_both_sides_or_conflicts() {
        let patch = patch("abcde", "aXcde");
        assert_eq!(patch.merge_into(&lines("abcdY")), Some(lines("aXcdY")));
        assert_eq!(patch.merge_into(&lines("aYcde")), None);
    }

    #[test]
    fn any_two_texts_give_a_patch_that_knows_its_own_sides() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || (0..random.usize(..12)).map(|_| b"ab\n\n"[random.usize(..4)]).collect();
        for _ in 0..5000 {
            let (before, after): (Vec<u8>, Vec<u8>) = (text(), text());
            let patch = Patch::new(&before, &after);
            assert!(patch.is_contained_in(&after) && patch.is_absent_from(&before));
            assert_eq!(patch.merge_into(&before), Some(after.clone()));
            assert_eq!(patch.is_contained_in(&before), before == after);
        }
    }
}
