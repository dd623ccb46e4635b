//! How alike two changes are, when no exact comparison has found them equal.
//!
//! Nothing here confirms a landing. It only says which commit a person should look at.

use std::collections::HashMap;

use super::lines::NetLines;

/// The likeness, in hundredths, at which a commit is taken for an edited copy of the work.
const ENOUGH: u32 = 70;
/// The same, for a commit whose message carries the subject of one of the work's commits.
const ENOUGH_WITH_SUBJECT: u32 = 25;
/// A token weighs its length, up to this. A name says more than `=` does, and a hash no more than a name.
const HEAVIEST_TOKEN: usize = 12;
/// A shorter subject, such as "Fix", is in too many messages to say anything.
const SHORTEST_SUBJECT: usize = 5;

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

/// Whether a line of `message` is `subject`, as a squash or a cherry-pick leaves it: perhaps after a
/// bullet or a label, and perhaps before the number of a pull request.
pub fn carries_subject(message: &str, subject: &str) -> bool {
    let subject = without_number(subject).to_lowercase();
    if subject.len() < SHORTEST_SUBJECT {
        return false;
    }
    message.to_lowercase().lines().any(|line| {
        let label = without_number(line).strip_suffix(&subject).map(str::trim);
        label.is_some_and(|label| label.is_empty() || label.ends_with(['*', '-', ':', ']']))
    })
}

fn without_number(line: &str) -> &str {
    line.rsplit_once(" (#").map_or(line, |(title, _)| title).trim().trim_end_matches('.')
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
