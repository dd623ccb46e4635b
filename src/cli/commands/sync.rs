use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::count;
use crate::ops;
use crate::render;
use crate::render::line::line;

pub fn run(ui: &mut Ui) -> Result<()> {
    let synced = ui.with_stored(ops::sync::sync)?;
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
