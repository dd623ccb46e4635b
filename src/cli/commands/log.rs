use super::list::empty_message;
use crate::cli::args::Limit;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops;
use crate::render::line::{Line, line};
use crate::render::{self, event, table};
use crate::store::Record;

#[derive(clap::Args)]
pub struct Args {
    /// Only this card's events
    id: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let (log, now, if_empty) = ui.with_board(|board| {
        let log = ops::read::log(board, args.id.as_deref(), args.limit.get())?;
        Ok((log, board.now(), empty_message(board, "No events.")))
    })?;
    let row = |record: &Record| {
        let (what, text) = event::describe(record);
        vec![
            Line::default().dim(render::ago(record.event.at, now)),
            Line::default().id(record.event.card.as_ref().map_or("", |card| card.as_str())),
            table::actor(&record.event.actor),
            line(what).text(text.map_or(String::new(), |text| format!(": {text}"))),
        ]
    };
    ui.result(&log, |ui| {
        ui.print_all(table::table(log.events.iter().map(row).collect(), ui.width()));
        ui.print_all(table::cut_notice(log.events.len(), log.total, "events"));
    });
    if log.total == 0 {
        ui.remark_all(if_empty);
    }
    Ok(())
}
