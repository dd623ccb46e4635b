//! Our own export: a header, then each line of the log, each followed by its files.

use std::io::Write;

use data_encoding::BASE64;
use serde::{Deserialize, Serialize};

use super::json::{Record, parse, parse_within};
use super::{Broken, Format, Input, Parsed};
use crate::error::{Code, Context, Error, Result};
use crate::git::Repo;
use crate::model::message::{self, FORMAT};
use crate::model::text::is_unsafe;
use crate::store::View;

/// Bytes in the record of a file, which may list every test of a run.
const FILE: usize = 128 << 20;

/// A line of the log, with the files that were stored beside it.
pub struct Line {
    pub place: String,
    pub text: String,
    pub files: Vec<(String, Vec<u8>)>,
}

/// A record that is not an event.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Aside {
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
    put(&message::encode(&Aside::Header { git_board_export, events: view.events_logged()? }))?;
    let (mut commit, mut files) = (None, Vec::new());
    view.each_line(|logged| {
        let line = String::from_utf8_lossy(logged.line);
        if logged.is_malformed {
            put(&message::encode(&Aside::Unreadable { unreadable: line.into_owned() }))?;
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
            let name = logged.id.and_then(|id| {
                file.path.as_bytes().strip_prefix(id.as_bytes())?.strip_prefix(b".")
            });
            if let Some((name, entry)) = name.zip(file.after.filter(|entry| entry.is_file())) {
                let (file, base64) = (
                    String::from_utf8_lossy(name).into_owned(),
                    BASE64.encode(&repo.blob(entry.id)?),
                );
                put(&message::encode(&Aside::File { file, base64 }))?;
            }
        }
        Ok(())
    })
}

fn file(name: String, base64: &str) -> Parsed<(String, Vec<u8>)> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if name.is_empty() || name.len() > 64 || !name.bytes().all(is_plain) {
        return Err("a file's name may have up to 64 letters, digits, dots and dashes".into());
    }
    Ok((name, BASE64.decode(base64.as_bytes()).map_err(|error| format!("not base64: {error}"))?))
}

pub(super) fn read(records: &[Record<'_>]) -> Result<Input> {
    let (mut input, mut promised, mut follows_event) = (Input::new(Format::Export), 0, false);
    for &(line, record) in records {
        input.check_broken()?;
        let place = format!("line {line}");
        let text = match parse::<crate::model::Event>(record)
            .map_err(|problem| (problem, parse_within(record, FILE)))
        {
            Ok(_) => Ok(String::from_utf8_lossy(record).into_owned()),
            Err((_, Ok(Aside::Unreadable { unreadable }))) => Ok(unreadable),
            Err((_, Ok(Aside::Header { git_board_export: format, events }))) => {
                if format > FORMAT {
                    return Err(Error::new(
                        Code::NewerFormat,
                        format!("the export needs format {format} or later"),
                    )
                    .hint("upgrade git-board"));
                }
                promised = events.saturating_add(promised);
                continue;
            }
            Err((_, Ok(Aside::File { file: name, base64 }))) => {
                match (file(name, &base64), input.lines.last_mut().filter(|_| follows_event)) {
                    (Ok(file), Some(event)) => event.files.push(file),
                    (file, _) => {
                        let problem =
                            file.err().unwrap_or_else(|| "the file follows no event".into());
                        input.broken.push(Broken { place, problem });
                    }
                }
                continue;
            }
            Err((problem, Err(_))) => Err(problem),
        };
        follows_event = text.is_ok();
        match text {
            Ok(text) => input.lines.push(Line { place, text, files: Vec::new() }),
            Err(problem) => input.broken.push(Broken { place, problem }),
        }
    }
    if input.broken.is_empty() && input.lines.len() < promised {
        let problem =
            format!("the export was cut short: it has {} of {promised} events", input.lines.len());
        input.broken.push(Broken {
            place: format!("line {}", records.last().map_or(1, |last| last.0)),
            problem,
        });
    }
    Ok(input)
}
