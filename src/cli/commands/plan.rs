use camino::Utf8PathBuf;

use crate::cli::args::Limit;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::CurrentCard;
use crate::model::text::{count, some_of};
use crate::ops::{self, plan::Planned};
use crate::render::line::line;
use crate::render::table;

#[derive(clap::Args)]
pub struct Args {
    /// A Markdown file of headings and `- [ ]` boxes
    file: Utf8PathBuf,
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
    ui.result(&plan, |ui| print(ui, &plan, args.limit.get()));
    Ok(())
}

fn print(ui: &mut Ui, plan: &Planned, limit: Option<usize>) {
    let row = |card: &CurrentCard| {
        let mut row = table::card_row(card);
        if let (Some(place), Some(title)) = (plan.in_flight.get(&card.id), row.last_mut()) {
            *title = title.clone().dim(format!("  (in flight on {place})"));
        }
        row
    };
    let rows: Vec<_> = plan.cards.iter().take(limit.unwrap_or(usize::MAX)).map(row).collect();
    let cut = table::cut_notice(rows.len(), plan.total, "cards");
    ui.print_all(table::table(rows, ui.width()).into_iter().chain(cut));
    let (add, update) = if plan.dry_run { ("Would add", "update") } else { ("Added", "updated") };
    ui.print(line(format!("{add} {} and {update} {}.", count(plan.added, "card"), plan.updated)));
    if !plan.redacted.is_empty() {
        let ids = some_of(&plan.redacted);
        let what = "Changed in the plan, and left with their redacted text";
        ui.print(line(format!("{what}: {ids}; `git board edit` changes one.")));
    }
    if !plan.removed.is_empty() {
        let ids = some_of(plan.removed.iter().map(|card| &card.id));
        let what = "No longer in the plan, and left as they are";
        ui.print(line(format!("{what}: {ids}; `git board drop ID REASON` drops one.")));
    }
}
