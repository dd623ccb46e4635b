//! Parsing one JSON record.

use super::Parsed;
use crate::model::limits::{self, too_large};

/// The number of a record's first line, and its bytes.
pub type JsonRecord<'a> = (usize, &'a [u8]);

/// Parses a record. An error omits serde's line number, which counts from the record's start.
pub fn parse<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Parsed<T> {
    parse_within(bytes, limits::RECORD)
}

/// As [`parse`], for a kind of record that has a limit of its own.
pub fn parse_within<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8], limit: usize) -> Parsed<T> {
    if bytes.len() > limit {
        return Err(too_large("record", limit).message);
    }
    serde_json::from_slice(bytes).map_err(|error| {
        let message = error.to_string();
        let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
        format!("not a JSON record: {problem}")
    })
}
