//! Splitting JSON into records, and recognising their format.

use serde_json::value::RawValue;

use super::fields::Fields;
use super::record::{JsonRecord, parse};
use super::{
    HINT_SPLIT, ImportFormat, Input, archive, beads, forge, task_master, unrecognised, utf8,
};
use crate::error::{Code, Error, Result};

const MAX_RECORDS: usize = 5_000_000;
/// How many records are tried when recognising the format.
const SAMPLED: usize = 1000;

/// Splits JSON lines, or a series of arrays and indented objects. It stops one past the limit.
fn split<'a>(bytes: &'a [u8], name: &str) -> Result<Vec<JsonRecord<'a>>> {
    let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    let lines = (1..).zip(bytes.split(|&byte| byte == line_end).map(<[u8]>::trim_ascii));
    let mut lines = lines.filter(|(_, line)| !line.is_empty()).peekable();
    if !lines.peek().is_some_and(|(_, first)| first.starts_with(b"[") || *first == b"{") {
        return Ok(lines.take(MAX_RECORDS + 1).collect());
    }
    let invalid = |error: serde_json::Error| {
        Error::new(Code::InvalidInput, format!("{name} is not valid JSON: {error}"))
            .hint("nothing was written; correct it and run this again")
    };
    let mut records = Vec::new();
    // `line` is the number of the line at byte `counted`.
    let mut line = 1;
    let mut counted = 0;
    for value in serde_json::Deserializer::from_slice(bytes).into_iter::<&RawValue>() {
        let value = value.map_err(invalid)?;
        let is_list = value.get().starts_with('[');
        let values =
            if is_list { serde_json::from_str(value.get()).map_err(invalid)? } else { vec![value] };
        for record in values.into_iter().map(|value| value.get().as_bytes()) {
            let start = record.as_ptr().addr() - bytes.as_ptr().addr();
            line += memchr::memchr_iter(line_end, &bytes[counted..start]).count();
            counted = start;
            records.push((line, record));
            if records.len() > MAX_RECORDS {
                return Ok(records);
            }
        }
    }
    Ok(records)
}

fn recognise(record: &[u8]) -> Option<ImportFormat> {
    let fields: Fields = parse(record).ok()?;
    let signs: [(&[&str], _); 5] = [
        (&["gitboardexport"], ImportFormat::Export),
        (&["kind", "id", "actor", "at"], ImportFormat::Export),
        (&["iid"], ImportFormat::GitLab),
        (&["number"], ImportFormat::GitHub),
        (&["id", "title"], ImportFormat::Beads),
    ];
    let found = signs.into_iter().find(|(names, _)| names.iter().all(|name| fields.has(name)));
    found.map(|(_, format)| format)
}

pub fn read(bytes: &[u8], name: &str, only: Option<ImportFormat>) -> Result<Input> {
    let bytes = utf8(bytes);
    if only.is_none_or(|only| only == ImportFormat::TaskMaster) {
        let tags = parse(&bytes).map(task_master::tags).unwrap_or_default();
        if !tags.is_empty() {
            return task_master::read(tags);
        }
    }
    let records = split(&bytes, name)?;
    if records.is_empty() {
        return Err(unrecognised(format!("{name} holds no records")));
    }
    if records.len() > MAX_RECORDS {
        let message = format!("{name} is over the limit of {MAX_RECORDS} records");
        return Err(Error::new(Code::TooLarge, message).hint(HINT_SPLIT));
    }
    let format =
        only.or_else(|| records.iter().take(SAMPLED).find_map(|(_, record)| recognise(record)));
    let (format, item): (_, fn(Fields) -> _) = match format {
        Some(ImportFormat::Export) => return archive::read(&records),
        Some(format @ ImportFormat::Beads) => (format, beads::item),
        Some(format @ ImportFormat::GitHub) => (format, forge::github),
        Some(format @ ImportFormat::GitLab) => (format, forge::gitlab),
        _ => {
            let (line, first) = records[0];
            let why =
                parse::<Fields>(first).err().map(|problem| format!("; line {line}: {problem}"));
            let why = why.unwrap_or_default();
            return Err(unrecognised(format!("{name} has no record of a known format{why}")));
        }
    };
    let mut input = Input::new(format);
    for (line, record) in records {
        input.add(format!("line {line}"), parse(record).and_then(item));
        input.check_broken()?;
    }
    if format == ImportFormat::Beads {
        beads::order(&mut input.items)?;
    }
    Ok(input)
}
