use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::count;
use crate::ops;
use crate::render;
use crate::render::line::line;
use crate::store::Keep;

#[derive(clap::Args)]
pub struct Args {
    /// Send the board to all the remote's URLs, although it was shared with others
    #[arg(long)]
    share: bool,
    /// After another tool has rewritten the board, whose copy stands: remote or local
    #[arg(long, value_name = "COPY")]
    keep: Option<Keep>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let synced = ui.with_stored(|board| ops::sync::sync(board, args.share, args.keep))?;
    ui.result(&synced, |ui| {
        let remote = &synced.remote;
        ui.print(line(format!(
            "Synced with {remote}: received {}, sent {}.",
            count(synced.received, "event"),
            synced.sent
        )));
        if synced.restored {
            ui.print(line(format!(
                "The board on {remote} had been deleted or rewound, and is restored."
            )));
        }
        if synced.redacted {
            ui.print(line(format!("The board has been redacted. {}", render::PRUNE)));
        }
        ui.print_all(synced.changed.iter().map(render::changed));
    });
    Ok(())
}
