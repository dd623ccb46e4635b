use std::io::{ErrorKind, Write};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::markdown;
use crate::cli::ui::Ui;
use crate::error::{Context, Result};
use crate::model::text::count;
use crate::ops::exchange::{Exported, export, map_cards};
use crate::output::replace_file;
use crate::render::line::line;

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExportFormat {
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
    format: Option<ExportFormat>,
    /// Write to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    out: Option<Utf8PathBuf>,
}

#[derive(Serialize)]
struct Written<'a> {
    #[serde(flatten)]
    exported: &'a Exported,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let extension = args.out.as_deref().and_then(Utf8Path::extension);
    let format = match args.format {
        Some(format) => format,
        None if extension.is_some_and(|end| end.eq_ignore_ascii_case("md")) => {
            ExportFormat::Markdown
        }
        None => ExportFormat::Jsonl,
    };
    let (exported, text) = ui.with_files(|board| match format {
        ExportFormat::Jsonl => export(board),
        ExportFormat::Markdown => {
            let (exported, cards) = map_cards(board, markdown::card)?;
            Ok((exported, markdown::board(&cards)))
        }
    })?;
    match &args.out {
        Some(path) => {
            replace_file(path.as_std_path(), &text).cannot(format_args!("write {path}"))?;
            let cards = count(exported.cards, "card");
            let events = count(exported.events, "event");
            ui.result(&Written { exported: &exported, text: None }, |ui| {
                ui.print(line(format!("Exported {cards} and {events} to {path}.")));
            });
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
