use std::path::PathBuf;

use crate::cli::args::Limit;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::Card;
use crate::model::text::{count, some_of};
use crate::ops;
use crate::render::line::line;
use crate::render::table;

#[derive(clap::Args)]
pub struct Args {
    /// A Markdown file of headings and `- [ ]` boxes
    file: PathBuf,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    limit: Limit,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let plan = ui.with_stored(|board| {
        if !args.dry_run {
            board.catch_up();
        }
        ops::plan::plan(board, &args.file, args.dry_run)
    })?;
    let row = |card: &Card| {
        let mut row = table::card_row(card);
        if let (Some(place), Some(title)) = (plan.in_flight.get(&card.id), row.last_mut()) {
            *title = title.clone().dim(format!("  (in flight on {place})"));
        }
        row
    };
    ui.result(&plan, |ui| {
        let rows: Vec<_> = plan.cards.iter().take(args.limit.get().unwrap_or(usize::MAX)).map(row).collect();
        let cut = table::cut_notice(rows.len(), plan.total, "cards");
        ui.print_all(table::table(rows, ui.width()).into_iter().chain(cut));
        let (add, update) = if plan.dry_run { ("Would add", "update") } else { ("Added", "updated") };
        ui.print(line(format!("{add} {} and {update} {}.", count(plan.added, "card"), plan.updated)));
        if !plan.redacted.is_empty() {
            let ids = some_of(&plan.redacted);
            ui.print(line(format!("Changed in the plan, and left with their redacted text: {ids}; `git board edit` changes one.")));
        }
        if !plan.removed.is_empty() {
            let ids = some_of(plan.removed.iter().map(|card| &card.id));
            ui.print(line(format!("No longer in the plan, and left as they are: {ids}; `git board drop ID REASON` drops one.")));
        }
    });
    Ok(())
}
