use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::count;
use crate::ops;
use crate::render;
use crate::render::line::line;
use crate::store::{HeldChoice, Keep};

#[derive(clap::Args)]
pub struct Args {
    /// Send the board to all the remote's URLs, although it was shared with others
    #[arg(long)]
    share: bool,
    /// After another tool has rewritten the board, whose copy stands: remote or local
    #[arg(long, value_name = "COPY")]
    keep: Option<Keep>,
    /// Send the events that are held because they may have a redacted text
    #[arg(long)]
    send_held: bool,
    /// Leave out the held events that have it in a name, such as a branch's
    #[arg(long)]
    drop_held: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let held = HeldChoice { send: args.send_held, drop: args.drop_held };
    let synced = ui.with_stored(|board| ops::sync::sync(board, args.share, args.keep, held))?;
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
        if let Some(kept) = synced.kept {
            let (standing, replaced) = match kept {
                Keep::Local => ("this clone", remote.as_str()),
                Keep::Remote => (remote.as_str(), "this clone"),
            };
            ui.print(line(format!(
                "Kept {standing}'s board in place of {replaced}'s. {}",
                render::PRUNE
            )));
        }
        if synced.redacted {
            ui.print(line(format!("The board has been redacted. {}", render::PRUNE)));
        }
        ui.print_all(synced.changed.iter().map(render::changed));
    });
    Ok(())
}
