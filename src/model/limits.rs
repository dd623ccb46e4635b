//! The stated size limits, and the checks of users' text against them.

use std::collections::HashSet;

use crate::error::{Code, Error, Result};

/// Bytes in a title or a criterion.
pub const TITLE: usize = 1024;
/// Bytes in a label, a glob or an actor's name.
pub const WORD: usize = 256;
/// Bytes in a body, a note or a reason.
pub const TEXT: usize = 64 * 1024;
/// Labels, globs, criteria or links that are given at once.
pub const ENTRIES: usize = 2000;
/// Bytes in one stored event.
pub const EVENT: usize = 900_000;
/// Bytes in a board commit's message.
pub const MESSAGE: usize = 990_000;
/// Bytes in a board commit that is read, which a redaction may have made larger than a message.
/// `git-hooks/pre-receive` has the same limit.
pub const COMMIT: usize = 16 << 20;
/// Bytes in an imported record.
pub const RECORD: usize = 16 << 20;
/// Files, and commits, that a submission lists one by one.
pub const LISTED: usize = 2000;

/// The refusal of an input beyond its limit.
pub fn too_large(what: &str, limit: usize) -> Error {
    Error::new(Code::TooLarge, format!("the {what} is over the limit of {limit} bytes"))
        .hint("shorten it; long text belongs in a committed file")
}

/// Refuses a list of more than [`ENTRIES`].
pub fn entries(what: &str, count: usize) -> Result<()> {
    if count <= ENTRIES {
        return Ok(());
    }
    Err(Error::new(Code::TooLarge, format!("{count} {what} are over the limit of {ENTRIES}"))
        .hint("give fewer, or split the card"))
}

/// Text of any number of lines, possibly empty, with LF line ends and no padding around it.
pub fn optional_text(what: &str, text: &str) -> Result<String> {
    if text.len() > TEXT {
        return Err(too_large(what, TEXT));
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(text.trim_start_matches('\n').trim_end().to_owned())
}

/// As [`optional_text`], but not empty.
pub fn text(what: &str, text: &str) -> Result<String> {
    let text = optional_text(what, text)?;
    if text.is_empty() {
        return Err(Error::new(Code::InvalidInput, format!("the {what} is empty"))
            .hint(format!("give the {what} in quotes")));
    }
    Ok(text)
}

/// Short text that is not empty, such as a title or a label.
pub fn short(what: &str, value: &str, limit: usize) -> Result<String> {
    if value.len() > limit {
        return Err(too_large(what, limit));
    }
    text(what, value.trim())
}

/// Short texts, each checked, without repeats.
pub(super) fn set(what: &str, values: &[String], limit: usize) -> Result<Vec<String>> {
    let mut set =
        values.iter().map(|value| short(what, value, limit)).collect::<Result<Vec<_>>>()?;
    let mut seen = HashSet::new();
    set.retain(|text| seen.insert(text.clone()));
    Ok(set)
}

pub fn labels(values: &[String]) -> Result<Vec<String>> {
    entries("labels", values.len())?;
    set("label", values, WORD)
}

pub fn criteria(values: &[String]) -> Result<Vec<String>> {
    entries("criteria", values.len())?;
    set("criterion", values, TITLE)
}
