use crate::cli::args;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::count;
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
        if redacted.remote.is_none() && !redacted.remains.boards.is_empty() {
            ui.print(line(
                "`git board sync` redacts the remote's board, and sends it all of this one.",
            ));
        }
        ui.print(line(render::PRUNE));
        ui.print(line("Anyone may have copied the secret already: replace it."));
    });
    Ok(())
}
