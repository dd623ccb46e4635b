use std::collections::HashMap;

use camino::Utf8PathBuf;

use crate::cli::args::Limit;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::plan::Style;
use crate::model::text::{count, some_of};
use crate::model::{CardId, CurrentCard};
use crate::ops::{
    self,
    plan::{Place, Planned},
};
use crate::render::line::{Line, line};
use crate::render::table;

#[derive(clap::Args)]
pub struct Args {
    /// A Markdown file of boxes, task headings or lists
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

/// Columns for what a card follows.
const FOLLOWS_WIDTH: usize = 24;

/// A row for each card, with its round and what it follows before its title, which is indented
/// under its parent's.
fn rows(plan: &Planned, limit: Option<usize>) -> Vec<Vec<Line>> {
    let names = names(plan);
    let mut depths = HashMap::<&CardId, usize>::new();
    let mut rows = Vec::new();
    for (card, place) in plan.cards.iter().zip(&plan.order).take(limit.unwrap_or(usize::MAX)) {
        let parent = card.parent.as_ref().and_then(|parent| depths.get(parent));
        let depth = parent.map_or(0, |depth| depth + 1);
        depths.insert(&card.id, depth);
        let mut row = table::card_row(card);
        let mut title = line("  ".repeat(depth)).then(row.pop().unwrap_or_default());
        if let Some(branch) = plan.in_flight.get(&card.id) {
            title = title.dim(format!("  (in flight on {branch})"));
        }
        let round = place.round.map(|round| format!("round {round}")).unwrap_or_default();
        row.extend([Line::default().dim(round), follows(place, &names), title]);
        rows.push(row);
    }
    rows
}

/// What each card is called in another's row: its number in the plan, its own id, or its title.
fn names(plan: &Planned) -> HashMap<&CardId, &str> {
    fn name<'p>((card, place): (&'p CurrentCard, &'p Place)) -> (&'p CardId, &'p str) {
        (&card.id, place.number.as_deref().or(card.own_id()).unwrap_or(&card.title))
    }
    plan.cards.iter().zip(&plan.order).map(name).collect()
}

fn follows(place: &Place, names: &HashMap<&CardId, &str>) -> Line {
    let names: Vec<_> = place.follows.iter().map(|id| names[id]).collect();
    let all = format!("after {}", names.join(", "));
    let text = match names[..] {
        [] => String::new(),
        [_, .., last] if all.len() > FOLLOWS_WIDTH => {
            format!("after {} more and {last}", names.len() - 1)
        }
        _ => all,
    };
    Line::default().dim(text).fit(FOLLOWS_WIDTH)
}

/// "Read as a checklist: 4 tasks in 3 rounds, 1 in the first."
fn reading(plan: &Planned) -> String {
    let style = match plan.style {
        Style::Checklist => "a checklist",
        Style::NumberedTasks => "numbered tasks",
        Style::TaskHeadings => "task headings",
        Style::Phases => "phases",
        Style::Lists => "plain lists",
    };
    let rounds: Vec<_> = plan.order.iter().filter_map(|place| place.round).collect();
    let tasks = count(rounds.len(), "task");
    match rounds.iter().max() {
        Some(&last @ 2..) => {
            let first = rounds.iter().filter(|&&round| round == 1).count();
            format!("Read as {style}: {tasks} in {last} rounds, {first} in the first.")
        }
        _ if rounds.len() > 1 => format!("Read as {style}: {tasks}, in no order."),
        _ => format!("Read as {style}: {tasks}."),
    }
}

fn print(ui: &mut Ui, plan: &Planned, limit: Option<usize>) {
    let rows = rows(plan, limit);
    let cut = table::cut_notice(rows.len(), plan.total, "cards");
    ui.print_all(table::table(rows, ui.width()).into_iter().chain(cut));
    ui.print(line(reading(plan)));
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
