//! How alike two changes are, when no exact comparison has found them equal.
//!
//! Nothing here confirms a landing. It only says which commit a person should look at.

use std::collections::HashMap;

use crate::landing::lines::NetLines;

/// The likeness, in hundredths, at which a commit is taken for an edited copy of the work.
const ENOUGH: u32 = 70;
/// The same, for a commit whose message carries the subject of one of the work's commits.
const ENOUGH_WITH_SUBJECT: u32 = 25;
/// A token weighs its length, up to this. A name says more than `=` does, and a hash no more than a name.
const HEAVIEST_TOKEN: usize = 12;

/// For each token, how many more of it there are after a change than before.
///
/// A token is a word in lower case, or one character of an operator. Spaces, line ends, quotes,
/// brackets and commas are left out, so a formatter changes little or nothing.
#[derive(Clone, Default)]
pub struct NetTokens(HashMap<Vec<u8>, i64>);

impl NetTokens {
    pub fn add(&mut self, lines: &NetLines) {
        for (line, count) in lines.iter() {
            for token in tokens(&line.to_ascii_lowercase()) {
                if let Some(sum) = self.0.get_mut(token) {
                    *sum += count;
                } else {
                    self.0.insert(token.to_vec(), count);
                }
            }
        }
    }

    /// The Dice coefficient, in hundredths: twice the weight that both changes add or both remove,
    /// over the weight of the two together.
    pub fn likeness(&self, other: &Self) -> u32 {
        let mut shared = 0;
        for (token, &ours) in &self.0 {
            let theirs = other.0.get(token).copied().unwrap_or(0);
            if ours.signum() == theirs.signum() {
                shared += weight(token, ours.abs().min(theirs.abs()));
            }
        }
        let total = self.weight() + other.weight();
        (200 * shared).checked_div(total).unwrap_or(0) as u32
    }

    fn weight(&self) -> u64 {
        self.0.iter().map(|(token, &count)| weight(token, count)).sum()
    }
}

fn weight(token: &[u8], count: i64) -> u64 {
    token.len().min(HEAVIEST_TOKEN) as u64 * count.unsigned_abs()
}

fn tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let runs = line.chunk_by(move |one, next| is_in_word(one) && is_in_word(next));
    runs.filter(move |run| is_in_word(&run[0]) || b"=<>!+-*/%&|^".contains(&run[0]))
}

/// Whether a change of this likeness is taken for an edited copy.
pub fn is_alike(likeness: u32, carries_subject: bool) -> bool {
    likeness >= if carries_subject { ENOUGH_WITH_SUBJECT } else { ENOUGH }
}

/// One file's change in the work and in a trunk commit, as a clone without the work's commits sees it.
#[derive(Clone, Copy)]
pub struct FileComparison {
    pub has_equal_fingerprint: bool,
    pub work_growth: i64,
    pub commit_growth: i64,
}

/// Whether a commit that touches all of the work's files is taken for an edited copy, from
/// fingerprints alone. Most files must have an equal fingerprint or have grown by much the same.
pub fn are_files_alike(files: &[FileComparison], touches_other_files: bool) -> bool {
    let equal = files.iter().filter(|file| file.has_equal_fingerprint).count();
    if 2 * equal > files.len() {
        return true;
    }
    let grew_alike = |file: &&FileComparison| {
        let larger = file.work_growth.abs().max(file.commit_growth.abs());
        larger > 0 && 5 * (file.work_growth - file.commit_growth).abs() <= larger
    };
    let close = files.iter().filter(|file| !file.has_equal_fingerprint).filter(grew_alike).count();
    !touches_other_files && (2 * equal == files.len() || 2 * (equal + close) > files.len())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::quotes_and_spaces(["", "x='a'"], ["", "x = \"a\""], 100)]
    #[case::wrapped(["", "f(one, two)"], ["", "f(\n  one,\n  two,\n)"], 100)]
    #[case::the_same_edit_of_another_line(["f(a)", "f(a, b)"], ["f(x)", "f(x, b)"], 100)]
    #[case::a_constant(["", "retries = 3"], ["", "retries = 5"], 88)]
    #[case::another_edit_of_the_line(["n = 10", "n = 30"], ["n = 10", "n = 60"], 50)]
    #[case::the_opposite(["old", "new"], ["new", "old"], 0)]
    #[case::only_spaces(["a b", "a  b"], ["a b", "a   b"], 0)]
    fn likeness(#[case] one: [&str; 2], #[case] other: [&str; 2], #[case] expected: u32) {
        let [one, other] = [one, other].map(|[before, after]| {
            let mut tokens = NetTokens::default();
            tokens.add(&NetLines::between(before.as_bytes(), after.as_bytes()));
            tokens
        });
        assert_eq!(one.likeness(&other), expected);
    }

    /// Each file is whether its fingerprint is equal, its growth in the work, and in the commit.
    #[rstest]
    #[case::most_are_equal(&[(true, 9, 9), (true, 9, 9), (false, 9, 90)], true, true)]
    #[case::half_are_equal(&[(true, 9, 9), (false, 9, 90)], false, true)]
    #[case::close_growth(&[(false, 100, 110)], false, true)]
    #[case::close_growth_among_other_files(&[(false, 100, 110)], true, false)]
    #[case::other_growth(&[(false, 100, 200)], false, false)]
    #[case::no_growth_says_nothing(&[(false, 0, 0)], false, false)]
    fn without_commits(
        #[case] files: &[(bool, i64, i64)],
        #[case] has_others: bool,
        #[case] is_alike: bool,
    ) {
        let compare = |&(has_equal_fingerprint, work_growth, commit_growth)| FileComparison {
            has_equal_fingerprint,
            work_growth,
            commit_growth,
        };
        let files: Vec<_> = files.iter().map(compare).collect();
        assert_eq!(are_files_alike(&files, has_others), is_alike);
    }
}
