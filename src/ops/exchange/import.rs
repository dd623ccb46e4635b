//! Bringing another board in, as one transaction.

use crate::ops::WarnOnError;
use std::path::Path;

use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::exchange::archive::Line;
use crate::exchange::merge::{Merger, Tally};
use crate::exchange::{self, Broken, Format, Input};
use crate::model::limits;
use crate::model::text::count;
use crate::observe;
use crate::ops::dry_run::write_or_dry_run;
use crate::ops::{Board, Notice};
use crate::project::Project;
use crate::store::{EventStatus, Transaction};
use crate::sync::Link;

/// Broken records that a refusal names.
const NAMED: usize = 20;

pub enum Origin<'a> {
    /// A file or a folder, and the format to take if it is not to be recognised.
    Path(&'a Path, Option<Format>),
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
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub format: Format,
    pub dry_run: bool,
    #[serde(flatten)]
    pub tally: Tally,
    /// Records that were deleted at the source, or are not tasks.
    pub skipped: usize,
}

pub fn import(board: &mut Board, origin: &Origin<'_>, options: &Options) -> Result<Imported> {
    let name = options
        .name
        .as_ref()
        .map(|name| limits::short("name", name, limits::WORD / 2))
        .transpose()?;
    let input = match *origin {
        Origin::Path(path, format) => exchange::read(path, format)?,
        Origin::GitHub(repository) => exchange::github::read(repository, board.project.progress())?,
    };
    let format = input.format;
    let from = name.map_or(format.to_string(), |name| format!("{format}:{}", name.to_lowercase()));
    let author = board.project.observer()?;
    let is_new = board.store.is_empty();
    let mut displaced = 0;
    let decide = |project: &Project, transaction: &mut Transaction<'_, '_>| {
        let mut tally = match format {
            Format::Export => replay(project, transaction, &input.lines, &mut displaced)?,
            _ => Merger::new(&from, &author, options.same_project).run(
                transaction,
                &input.items,
                project.progress(),
            )?,
        };
        tally.broken.splice(0..0, input.broken.iter().cloned());
        if !tally.broken.is_empty() && !options.skip_broken {
            return Err(refusal(&input, &tally.broken));
        }
        Ok(tally)
    };
    // An export has its own choice of trunk.
    let tally = write_or_dry_run(
        options.dry_run,
        |decide| match format {
            Format::Export => {
                board.store.write(&author, |transaction| decide(&board.project, transaction))
            }
            _ => board.write_as(&author, decide),
        },
        decide,
    )?;
    if displaced > 0 {
        let events = count(displaced, "event");
        board.notify(Notice::Info(format!(
            "{events} of the export did not apply; `git board log` says why."
        )));
    }
    if !options.dry_run && tally.events > 0 {
        board.warn_of_new_cycles("the import");
        if format == Format::Export {
            if is_new {
                Link::set_skipping_negotiation(&board.project.repo).warn_on_error(board);
            }
            board.reload()?;
            board.observe_in_passing(observe::Options::default());
        }
    }
    Ok(Imported { format, dry_run: options.dry_run, tally, skipped: input.skipped })
}

/// Appends the events of an export that the log lacks. On a board that had cards, `displaced`
/// becomes the number of them that did not apply.
fn replay(
    project: &Project,
    transaction: &mut Transaction<'_, '_>,
    lines: &[Line],
    displaced: &mut usize,
) -> Result<Tally> {
    let view = transaction.view()?;
    let cards = view.cards_logged()?;
    let displaced_before = view.skipped(EventStatus::Displaced)?;
    let mut tally = Tally::default();
    for (n, line) in lines.iter().enumerate() {
        match transaction.push_line(&line.text, &line.files) {
            Err(error) if error.code == Code::TooLarge => {
                tally.broken.push(Broken { place: line.place.clone(), problem: error.message });
            }
            is_new => tally.events += usize::from(is_new?),
        }
        if n % 8192 == 8191 {
            transaction.view()?;
        }
        project.progress()(n + 1, lines.len());
    }
    let view = transaction.view()?;
    tally.added = view.cards_logged()? - cards;
    if cards > 0 {
        *displaced = view.skipped(EventStatus::Displaced)? - displaced_before;
    }
    Ok(tally)
}

fn refusal(input: &Input, broken: &[Broken]) -> Error {
    let mut message =
        format!("the {} input has {}:", input.format, count(broken.len(), "broken record"));
    for Broken { place, problem } in broken.iter().take(NAMED) {
        message += &format!("\n  {place}: {problem}");
    }
    if broken.len() > NAMED {
        message += &format!("\n  and {} more", broken.len() - NAMED);
    }
    Error::new(Code::InvalidInput, message)
        .hint("nothing was written; correct the input, or import the rest with `--skip-broken`")
}
