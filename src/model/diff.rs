//! A change as people read it: files, hunks and numbered lines.

use std::ops::Range;

use bstr::{BString, ByteSlice};
use imara_diff::{Algorithm, Diff, InternedInput};
use serde::{Serialize, Serializer};

use super::text::{visible, words};
use super::{RepoPath, is_default};

/// Unchanged lines above and below each change, as in git.
const CONTEXT: u32 = 3;

words! {
    FileStatus {
        Added = "added",
        Deleted = "deleted",
        Modified = "modified",
        Renamed = "renamed",
    }
}

words! {
    LineKind {
        Context = "context",
        Added = "added",
        Removed = "removed",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FileDiff {
    pub path: RepoPath,
    /// The path before a rename.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<RepoPath>,
    pub status: FileStatus,
    /// In octal, as git prints it. None on the side that lacks the file.
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
    /// Its content has changed, and is binary or too large to compare by lines. It has no hunks.
    #[serde(skip_serializing_if = "is_default")]
    pub binary: bool,
    /// In a diff since a review: the reviewed change to this file conflicts with the work's new
    /// base, so what has changed since cannot be told apart, and all of it is shown.
    #[serde(skip_serializing_if = "is_default")]
    pub conflicted: bool,
    /// The coverage report leaves it out, so perhaps no test loads it.
    #[serde(skip_serializing_if = "super::is_default")]
    pub unmeasured: bool,
    pub added: usize,
    pub removed: usize,
    pub hunks: Vec<Hunk>,
}

/// Changed lines that are near each other, with their context.
#[derive(Clone, Debug, Serialize)]
pub struct Hunk {
    /// Lines count from 1. A side with no lines names the line before, as in git.
    pub old_start: u32,
    pub old_lines: u32,
    pub new_start: u32,
    pub new_lines: u32,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, Serialize)]
pub struct DiffLine {
    pub kind: LineKind,
    /// Its number on each side that has it.
    #[serde(skip_serializing_if = "is_default")]
    pub old: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub new: Option<u32>,
    /// The file's own bytes, without the line feed.
    #[serde(serialize_with = "lossy")]
    pub text: BString,
    /// It ends the file, and has no line feed.
    #[serde(skip_serializing_if = "is_default")]
    pub no_newline: bool,
    /// A gate's coverage report says that no test ran it.
    #[serde(skip_serializing_if = "is_default")]
    pub untested: bool,
}

fn lossy<S: Serializer>(text: &BString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&text.to_str_lossy())
}

impl LineKind {
    /// What a patch puts before such a line.
    pub fn sign(self) -> char {
        match self {
            Self::Context => ' ',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

impl DiffLine {
    /// The text, in which nothing can steer a terminal or hide from the reader.
    pub fn shown(&self) -> String {
        visible(&self.text.to_str_lossy())
    }
}

impl Hunk {
    /// "@@ -1,2 +1,3 @@"
    pub fn header(&self) -> String {
        let side = |start: u32, lines| match lines {
            1 => start.to_string(),
            _ => format!("{start},{lines}"),
        };
        let old = side(self.old_start, self.old_lines);
        format!("@@ -{old} +{} @@", side(self.new_start, self.new_lines))
    }
}

/// The hunks that turn one text into another.
pub fn hunks(before: &[u8], after: &[u8]) -> Vec<Hunk> {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let edits: Vec<_> = diff.hunks().collect();
    let near = edits.chunk_by(|one, next| next.before.start - one.before.end <= 2 * CONTEXT);
    near.map(|edits| with_context(&input, edits)).collect()
}

fn with_context(input: &InternedInput<&[u8]>, edits: &[imara_diff::Hunk]) -> Hunk {
    let mut lines = Vec::new();
    let mut push = |kind, old: Option<u32>, new: Option<u32>| {
        let token = match new {
            Some(new) => input.after[new as usize],
            None => input.before[old.unwrap_or_default() as usize],
        };
        let whole = input.interner[token];
        let text = whole.strip_suffix(b"\n");
        lines.push(DiffLine {
            kind,
            old: old.map(|index| index + 1),
            new: new.map(|index| index + 1),
            text: text.unwrap_or(whole).into(),
            no_newline: text.is_none(),
            untested: false,
        });
    };
    let above = edits[0].before.start.min(CONTEXT);
    let first_old = edits[0].before.start - above;
    let first_new = edits[0].after.start - above;
    let mut old = first_old;
    let mut new = first_new;
    for edit in edits {
        for (old, new) in (old..edit.before.start).zip(new..) {
            push(LineKind::Context, Some(old), Some(new));
        }
        edit.before.clone().for_each(|old| push(LineKind::Removed, Some(old), None));
        edit.after.clone().for_each(|new| push(LineKind::Added, None, Some(new)));
        old = edit.before.end;
        new = edit.after.end;
    }
    let below = (input.before.len() as u32 - old).min(CONTEXT);
    (0..below).for_each(|n| push(LineKind::Context, Some(old + n), Some(new + n)));

    let start_and_length =
        |side: Range<u32>| (side.start + u32::from(!side.is_empty()), side.end - side.start);
    let (old_start, old_lines) = start_and_length(first_old..old + below);
    let (new_start, new_lines) = start_and_length(first_new..new + below);
    Hunk { old_start, old_lines, new_start, new_lines, lines }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each character is a line.
    fn in_words(before: &str, after: &str) -> String {
        let lines = |text: &str| text.bytes().flat_map(|byte| [byte, b'\n']).collect::<Vec<_>>();
        let hunk = |hunk: &Hunk| {
            let lines = hunk.lines.iter().map(|line| format!("{}{}", line.kind.sign(), line.text));
            hunk.header() + &lines.collect::<String>()
        };
        hunks(&lines(before), &lines(after)).iter().map(hunk).collect()
    }

    #[test]
    fn edits_share_a_hunk_when_their_contexts_meet() {
        for (before, after, expected) in [
            ("a", "a", ""),
            ("", "ab", "@@ -0,0 +1,2 @@+a+b"),
            ("a", "", "@@ -1 +0,0 @@-a"),
            ("abcdefghi", "abcdXfghi", "@@ -2,7 +2,7 @@ b c d-e+X f g h"),
            ("abcdefgh", "XbcdefgY", "@@ -1,8 +1,8 @@-a+X b c d e f g-h+Y"),
            ("abcdefghi", "bcdefghY", "@@ -1,4 +1,3 @@-a b c d@@ -6,4 +5,4 @@ f g h-i+Y"),
        ] {
            assert_eq!(in_words(before, after), expected);
        }
    }
}
