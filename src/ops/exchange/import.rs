//! Importing another tracker or an export, as one transaction.

use camino::Utf8Path;
use serde::Serialize;

use super::github::GitHubImport;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::exchange::archive::ArchivedEvent;
use crate::exchange::merge::{ImportCounts, Merger};
use crate::exchange::{self, BrokenRecord, ImportFormat, Input};
use crate::model::message::Malformed;
use crate::model::output::Output;
use crate::model::text::count;
use crate::model::{EventId, Time, limits};
use crate::observe;
use crate::ops::dry_run::write_or_dry_run;
use crate::ops::{Board, Notice, WarnOnError};
use crate::project::Project;
use crate::store::{EventStatus, Transaction};
use crate::sync::Link;

/// How many broken records a refusal lists.
const MAX_LISTED: usize = 20;
/// How many of an export's events are written to the index together.
const EVENTS_PER_FLUSH: usize = 8192;

pub enum ImportSource<'a> {
    /// A file or a folder, and the format to take if it is not to be recognised.
    Path(&'a Utf8Path, Option<ImportFormat>),
    /// `[HOST/]OWNER/REPO`
    GitHub(&'a str),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Sets this project's items apart from another's with the same ids.
    pub name: Option<String>,
    /// The input is the project that was imported before, whatever its titles now are.
    pub same_project: bool,
    pub dry_run: bool,
    pub skip_broken: bool,
    /// Import what the source marks as confidential too.
    pub confidential: bool,
    /// Read all of a GitHub repository's issues, and not only those that have changed.
    pub full: bool,
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub format: ImportFormat,
    pub dry_run: bool,
    #[serde(flatten)]
    pub counts: ImportCounts,
    /// Records that were deleted at the source, or are not tasks.
    pub skipped: usize,
    /// Items and comments that were left out as confidential.
    pub confidential: usize,
    /// GitHub was asked only for what has changed since this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
}

pub fn import(board: &mut Board, source: &ImportSource<'_>, options: &Options) -> Result<Imported> {
    let check_name = |name: &String| limits::short("name", name, limits::WORD / 2);
    let name = options.name.as_ref().map(check_name).transpose()?;
    let tracker_of = |format: ImportFormat| match &name {
        Some(name) => format!("{format}:{}", name.to_lowercase()),
        None => format.to_string(),
    };
    let (github, mut input) = match *source {
        ImportSource::Path(path, format) => (None, exchange::read(path, format)?),
        ImportSource::GitHub(repository) => {
            let tracker = tracker_of(ImportFormat::GitHub);
            let (github, input) = GitHubImport::read(board, repository, &tracker, options.full)?;
            if input.items.is_empty() {
                github.check_whole(None)?;
            }
            (Some(github), input)
        }
    };
    for warning in std::mem::take(&mut input.warnings) {
        board.notify(Notice::Warning(warning));
    }
    let mut confidential = 0;
    if !options.confidential {
        let own = board.link()?.and_then(|link| board.project.repo.forge_address(&link.remote));
        confidential = exchange::confidential::leave_out(&mut input, own.as_ref());
    }
    let format = input.format;
    let tracker = tracker_of(format);
    let author = board.project.observer()?;
    let is_new = board.store.is_empty();
    let mut displaced = 0;
    let local_output = take_local_output(board, &mut input.lines)?;
    let decide = |project: &Project, transaction: &mut Transaction<'_, '_>| {
        let mut counts = if format == ImportFormat::Export {
            replay(project, transaction, &input.lines, &mut displaced)?
        } else {
            let merger = Merger::new(&tracker, &author, options.same_project);
            merger.run(transaction, &input.items, project.progress())?
        };
        counts.broken.splice(0..0, input.broken.iter().cloned());
        if !counts.broken.is_empty() && !options.skip_broken {
            return Err(refusal(&input, &counts.broken));
        }
        Ok(counts)
    };
    // `write_as` would record this clone's trunk on a new board, but an export brings its own.
    let counts = write_or_dry_run(
        options.dry_run,
        |decide| match format {
            ImportFormat::Export => board.write_bare(&author, decide),
            _ => board.write_as(&author, decide),
        },
        decide,
    )?;
    for (event, output) in local_output.iter().filter(|_| !options.dry_run) {
        board.project.local.outputs().save(event, output)?;
    }
    if displaced > 0 {
        let events = count(displaced, "event");
        board.notify(Notice::Info(format!(
            "{events} of the export did not apply; `git board log` says why."
        )));
    }
    if !options.dry_run && counts.events > 0 {
        board.warn_of_new_cycles("the import");
        if format == ImportFormat::Export {
            if is_new {
                Link::set_skipping_negotiation(&board.project.repo).warn_on_error(board);
            }
            board.reload()?;
            board.observe_in_passing(observe::Options::default());
        }
    }
    if let Some(github) = &github {
        if !options.dry_run {
            github.save_mark(board, &input, &counts)?;
        }
        github.check_whole((!options.dry_run).then_some(&counts))?;
    }
    let since = github.and_then(|github| github.since());
    Ok(Imported {
        format,
        dry_run: options.dry_run,
        counts,
        skipped: input.skipped,
        confidential,
        since,
    })
}

/// Masks the files of an export. Unless the policy shares output, takes the output out of `lines`,
/// and returns that of the events that the board lacks.
fn take_local_output(board: &Board, lines: &mut [ArchivedEvent]) -> Result<Vec<(EventId, Output)>> {
    let masker = env::masker();
    let is_shared = board.project.shares_output();
    let mut local = Vec::new();
    for line in lines.iter_mut().filter(|line| !line.files.is_empty()) {
        let mut output = Output::new();
        for (name, content) in std::mem::take(&mut line.files) {
            let content = masker.mask(&content).unwrap_or(content);
            match name.parse() {
                Ok(part) if !is_shared => drop(output.insert(part, content)),
                _ => line.files.push((name, content)),
            }
        }
        if let Ok(Malformed { id: Some(id), .. }) = serde_json::from_str(&line.text)
            && !output.is_empty()
            && board.store.read(|view| view.event(&id))?.is_none()
        {
            local.push((id, output));
        }
    }
    Ok(local)
}

/// Appends the events of an export that the log lacks. On a board that had cards, `displaced`
/// becomes the number of them that did not apply.
fn replay(
    project: &Project,
    transaction: &mut Transaction<'_, '_>,
    lines: &[ArchivedEvent],
    displaced: &mut usize,
) -> Result<ImportCounts> {
    let view = transaction.view()?;
    let cards = view.cards_logged()?;
    let displaced_before = view.skipped(EventStatus::Displaced)?;
    let mut counts = ImportCounts::default();
    for (n, line) in lines.iter().enumerate() {
        match transaction.push_line(&line.text, &line.files) {
            Err(error) if error.code == Code::TooLarge => {
                counts
                    .broken
                    .push(BrokenRecord { place: line.place.clone(), problem: error.message });
            }
            is_new => counts.events += usize::from(is_new?),
        }
        if (n + 1) % EVENTS_PER_FLUSH == 0 {
            transaction.view()?;
        }
        project.progress()(n + 1, lines.len());
    }
    let view = transaction.view()?;
    counts.added = view.cards_logged()? - cards;
    if cards > 0 {
        *displaced = view.skipped(EventStatus::Displaced)? - displaced_before;
    }
    Ok(counts)
}

fn refusal(input: &Input, broken: &[BrokenRecord]) -> Error {
    let mut message =
        format!("the {} input has {}:", input.format, count(broken.len(), "broken record"));
    for BrokenRecord { place, problem } in broken.iter().take(MAX_LISTED) {
        message += &format!("\n  {place}: {problem}");
    }
    if broken.len() > MAX_LISTED {
        message += &format!("\n  and {} more", broken.len() - MAX_LISTED);
    }
    Error::new(Code::InvalidInput, message)
        .hint("nothing was written; correct the input, or import the rest with `--skip-broken`")
}
