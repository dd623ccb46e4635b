//! The lines that a change adds and removes, without regard to where in the file they are.

use std::collections::HashMap;

use imara_diff::{InternedInput, Token};

use super::differ::Differ;
use crate::error::Result;
use crate::git::Entry;

/// For each line, how many more copies of it there are after a change than before.
///
/// A removed line counts below zero, and a line that only moved within the file is not listed.
/// Unlike patches, these can be added and subtracted. They guide guesses, such as whether two changes
/// are alike, and never confirm a landing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NetLines(HashMap<Vec<u8>, i64>);

impl NetLines {
    pub fn between(before: &[u8], after: &[u8]) -> Self {
        let (before, after) = without_common_ends(before, after);
        let input = InternedInput::new(before, after);
        let mut counts = vec![0; input.interner.num_tokens() as usize];
        for (text, sign) in [(&input.before, -1), (&input.after, 1)] {
            for line in text {
                counts[line.0 as usize] += sign;
            }
        }
        let changed = (0..).zip(counts).filter(|&(_, count)| count != 0);
        Self(changed.map(|(n, count)| (input.interner[Token(n)].to_vec(), count)).collect())
    }

    /// The change between two versions of a file. One that is not text has its id as its only line.
    pub fn of(differ: &Differ<'_>, before: Option<Entry>, after: Option<Entry>) -> Result<Self> {
        let content = |version: Option<Entry>| -> Result<_> {
            let id = || version.map(|entry| entry.id.to_string()).unwrap_or_default();
            Ok(differ.text(version)?.unwrap_or_else(|| id().as_bytes().into()))
        };
        Ok(Self::between(&content(before)?, &content(after)?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], i64)> {
        self.0.iter().map(|(line, &count)| (line.as_slice(), count))
    }

    /// The lines with a word in them that the change removes.
    pub fn removed(&self) -> impl Iterator<Item = &[u8]> {
        self.iter().filter(|&(line, count)| count < 0 && has_word(line)).map(|(line, _)| line)
    }

    pub fn add(&mut self, other: &Self) {
        self.add_times(other, 1);
    }

    /// The sum of two changes, without copying where one is empty.
    #[must_use]
    pub fn plus(mut self, other: Self) -> Self {
        if self.is_empty() {
            return other;
        }
        self.add(&other);
        self
    }

    pub fn subtract(&mut self, other: &Self) {
        self.add_times(other, -1);
    }

    fn add_times(&mut self, other: &Self, factor: i64) {
        for (line, count) in other.iter() {
            *self.0.entry(line.to_vec()).or_default() += factor * count;
        }
        self.0.retain(|_, count| *count != 0);
    }

    /// Whether both changes add, or both remove, some line with a word in it.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.iter().any(|(line, count)| {
            let same_sign = other.0.get(line).is_some_and(|theirs| theirs * count > 0);
            same_sign && has_word(line)
        })
    }
}

/// The lines of a text, each with its line end.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// Whether a line has more than spaces and punctuation.
pub fn has_word(line: &[u8]) -> bool {
    line.iter().any(|byte| !byte.is_ascii_punctuation() && !byte.is_ascii_whitespace())
}

/// Two texts without most of the whole lines that they share at the start and at the end.
fn without_common_ends<'a>(one: &'a [u8], other: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    const BLOCK: usize = 64;
    let is_same = |(ours, theirs): &(&[u8], &[u8])| ours == theirs;
    let from_start = one.chunks_exact(BLOCK).zip(other.chunks_exact(BLOCK));
    let same_start = BLOCK * from_start.take_while(is_same).count();
    let start = memchr::memrchr(b'\n', &one[..same_start]).map_or(0, |at| at + 1);
    let (one, other) = (&one[start..], &other[start..]);
    let from_end = one.rchunks_exact(BLOCK).zip(other.rchunks_exact(BLOCK));
    let same_end = BLOCK * from_end.take_while(is_same).count();
    let first_line_end = memchr::memchr(b'\n', &one[one.len() - same_end..]);
    let end = first_line_end.map_or(0, |at| same_end - at - 1);
    (&one[..one.len() - end], &other[..other.len() - end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_changes_of_two_steps_add_up_to_the_whole() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |longest| -> Vec<u8> {
            (0..random.usize(..longest)).map(|_| b"ab\n\n"[random.usize(..4)]).collect()
        };
        for _ in 0..2000 {
            let [start, end] = [text(150), text(150)];
            let [first, second, third] = [10; 3].map(|n| [&start[..], &text(n), &end].concat());
            let mut sum = NetLines::between(&first, &second);
            sum.add(&NetLines::between(&second, &third));
            assert_eq!(sum, NetLines::between(&first, &third));
        }
    }
}
