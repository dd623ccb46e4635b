//! Our own export: a header, then each line of the log, each followed by its files.

use std::io::Write;

use data_encoding::BASE64;
use serde::{Deserialize, Serialize};

use super::record::{JsonRecord, parse, parse_within};
use super::{BrokenRecord, ImportFormat, Input, Parsed};
use crate::error::{Code, Context, Error, Result};
use crate::git::Repo;
use crate::model::Event;
use crate::model::message::{self, FORMAT};
use crate::model::text::is_unsafe;
use crate::store::View;

/// The record of a file may be far larger than an event, since it may list every test of a run.
const MAX_FILE_RECORD_BYTES: usize = 128 << 20;

/// A line of the log, with the files that were stored beside it.
pub struct ArchivedEvent {
    /// Where it is in the export, for error messages.
    pub place: String,
    pub text: String,
    pub files: Vec<(String, Vec<u8>)>,
}

/// A record that is not an event.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum NonEvent {
    /// `git_board_export` is the oldest format that may write to the board.
    Header {
        git_board_export: u32,
        events: usize,
    },
    File {
        file: String,
        base64: String,
    },
    /// A line of the log that is no valid event.
    Unreadable {
        unreadable: String,
    },
}

/// Writes the whole log.
pub fn write(repo: &Repo, view: &View<'_>, out: &mut dyn Write) -> Result<()> {
    let mut put = |line: &str| writeln!(out, "{line}").cannot("write the export");
    let git_board_export = view.trailers()?.oldest_writer.max(1);
    put(&message::encode(&NonEvent::Header { git_board_export, events: view.events_logged()? }))?;
    // Consecutive lines share a commit, whose files are listed once.
    let mut commit = None;
    let mut files = Vec::new();
    view.each_line(|logged| {
        let line = String::from_utf8_lossy(logged.line);
        if logged.is_malformed {
            put(&message::encode(&NonEvent::Unreadable { unreadable: line.into_owned() }))?;
        } else if line.contains(is_unsafe)
            && let Ok(event) = parse::<serde_json::Value>(logged.line)
        {
            put(&message::encode(&event))?;
        } else {
            put(&line)?;
        }
        if commit.replace(logged.commit) != Some(logged.commit) {
            files = repo.diff(None, logged.commit)?;
        }
        for file in &files {
            // An event's files are named `ID.NAME`.
            let name = logged.id.and_then(|id| {
                file.path.as_bytes().strip_prefix(id.as_bytes())?.strip_prefix(b".")
            });
            if let Some((name, entry)) = name.zip(file.after.filter(|entry| entry.is_file())) {
                let file = String::from_utf8_lossy(name).into_owned();
                let base64 = BASE64.encode(&repo.blob(entry.id)?);
                put(&message::encode(&NonEvent::File { file, base64 }))?;
            }
        }
        Ok(())
    })
}

fn decode_file(name: String, base64: &str) -> Parsed<(String, Vec<u8>)> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if name.is_empty() || name.len() > 64 || !name.bytes().all(is_plain) {
        return Err("a file's name may have up to 64 letters, digits, dots and dashes".into());
    }
    Ok((name, BASE64.decode(base64.as_bytes()).map_err(|error| format!("not base64: {error}"))?))
}

/// What one record of an export is.
enum Entry {
    /// A line of the log, which need not be a valid event.
    Line(String),
    Header {
        format: u32,
        events: usize,
    },
    File {
        name: String,
        base64: String,
    },
}

fn parse_entry(record: &[u8]) -> Parsed<Entry> {
    let Err(problem) = parse::<Event>(record) else {
        return Ok(Entry::Line(String::from_utf8_lossy(record).into_owned()));
    };
    Ok(match parse_within(record, MAX_FILE_RECORD_BYTES).map_err(|_| problem)? {
        NonEvent::Unreadable { unreadable } => Entry::Line(unreadable),
        NonEvent::Header { git_board_export: format, events } => Entry::Header { format, events },
        NonEvent::File { file: name, base64 } => Entry::File { name, base64 },
    })
}

pub(super) fn read(records: &[JsonRecord<'_>]) -> Result<Input> {
    let mut input = Input::new(ImportFormat::Export);
    let mut expected = 0;
    // False after a broken event, so that its files do not go to the event before it.
    let mut follows_event = false;
    for &(line, record) in records {
        input.check_broken()?;
        let place = format!("line {line}");
        match parse_entry(record) {
            Ok(Entry::Line(text)) => {
                input.lines.push(ArchivedEvent { place, text, files: Vec::new() });
                follows_event = true;
            }
            Ok(Entry::Header { format, .. }) if format > FORMAT => {
                let message = format!("the export needs format {format} or later");
                return Err(Error::new(Code::NewerFormat, message).hint("upgrade git-board"));
            }
            Ok(Entry::Header { events, .. }) => expected = events.saturating_add(expected),
            Ok(Entry::File { name, base64 }) => {
                let event = input.lines.last_mut().filter(|_| follows_event);
                let attached = decode_file(name, &base64).and_then(|file| {
                    event.ok_or("the file follows no event")?.files.push(file);
                    Ok(())
                });
                if let Err(problem) = attached {
                    input.broken.push(BrokenRecord { place, problem });
                }
            }
            Err(problem) => {
                input.broken.push(BrokenRecord { place, problem });
                follows_event = false;
            }
        }
    }
    let found = input.lines.len();
    if input.broken.is_empty() && found < expected {
        let place = format!("line {}", records.last().map_or(1, |(line, _)| *line));
        let problem = format!("the export was cut short: it has {found} of {expected} events");
        input.broken.push(BrokenRecord { place, problem });
    }
    Ok(input)
}
