use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::markdown;
use crate::cli::ui::Ui;
use crate::error::{Context, Result};
use crate::model::text::count;
use crate::ops::exchange::{Exported, export, map_cards};
use crate::output::replace_file;
use crate::render::line::line;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Every event and its output, for `git board import`
    Jsonl,
    /// Every card and its story, for people
    #[value(alias = "md")]
    Markdown,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to write [default: markdown if FILE ends in .md, else jsonl]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Serialize)]
struct Written<'a> {
    #[serde(flatten)]
    exported: &'a Exported,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let is_md = args
        .out
        .as_deref()
        .and_then(Path::extension)
        .is_some_and(|end| end.eq_ignore_ascii_case("md"));
    let (exported, text) = ui.with_board(|board| {
        match args.format.map_or(is_md, |format| format == Format::Markdown) {
            true => map_cards(board, markdown::card)
                .map(|(exported, cards)| (exported, markdown::board(&cards))),
            false => export(board),
        }
    })?;
    let Exported { cards, events } = exported;
    match &args.out {
        Some(path) => {
            replace_file(path, &text).cannot(format_args!("write {}", path.display()))?;
            let said = format!(
                "Exported {} and {} to {}.",
                count(cards, "card"),
                count(events, "event"),
                path.display()
            );
            ui.result(&Written { exported: &exported, text: None }, |ui| ui.print(line(said)));
        }
        None if ui.is_json() => {
            ui.result(&Written { exported: &exported, text: Some(&text) }, |_| {})
        }
        None => match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            written => written.cannot("write the export")?,
        },
    }
    Ok(())
}
