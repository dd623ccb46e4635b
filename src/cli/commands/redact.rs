use crate::cli::args;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::{count, some_of};
use crate::ops;
use crate::render;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// The exact text to blank everywhere; `-` reads it from standard input, out of the shell's
    /// history
    #[arg(required_unless_present = "event", allow_hyphen_values = true, value_parser = args::text)]
    text: Option<String>,
    /// Blank all the text and output of an event; may be repeated
    #[arg(long, value_name = "EVENT")]
    event: Vec<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let text = args.text.map(|text| args::or_stdin("text", &text)).transpose()?;
    let redacted =
        ui.with_files(|board| ops::redact::redact(board, text.as_deref(), &args.event))?;
    ui.result(&redacted, |ui| {
        let events = count(redacted.events, "event");
        ui.print(line(match &redacted.remote {
            Some(remote) => format!(
                "Redacted {events}, here and on {remote}. Other clones follow when they sync."
            ),
            None => format!("Redacted {events}."),
        }));
                for place in redacted.remains.places() {
            ui.print(line(format!("The text remains in {place}.")));
        }
        let boards = &redacted.remains.boards;
        if !boards.is_empty() {
            ui.print(line(format!("It remains on {} too, if it was sent there.", some_of(boards))));
            if redacted.remote.is_none() {
                ui.print(line("`git board sync` takes the redaction to the board's remote, with the rest of this board."));
            }
        }
        ui.print(line(render::PRUNE));
        if let Some(remote) = &redacted.remote {
            ui.print(line(format!("Other clones and {remote} keep theirs until they collect them too.")));
        }
        ui.print(line("Anyone may have copied the secret already: replace it."));
    });
    Ok(())
}
