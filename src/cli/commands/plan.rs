use std::collections::{HashMap, HashSet};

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
    let all = plan.cards.iter().zip(&plan.order);
    let by_id: HashMap<_, _> = all.clone().map(|(card, place)| (&card.id, (card, place))).collect();
    let has_order = plan.order.iter().any(|place| place.round > Some(1));
    let mut depths = HashMap::<&CardId, usize>::new();
    let mut rows = Vec::new();
    for (card, place) in all.take(limit.unwrap_or(usize::MAX)) {
        let parent = card.parent.as_ref().and_then(|parent| depths.get(parent));
        let depth = parent.map_or(0, |depth| depth + 1);
        depths.insert(&card.id, depth);
        let mut row = table::card_row(card);
        let mut title = line("  ".repeat(depth)).then(row.pop().unwrap_or_default());
        if let Some(branch) = plan.in_flight.get(&card.id) {
            title = title.dim(format!("  (in flight on {branch})"));
        } else if place.ticked && plan.dry_run {
            title = title.dim("  (ticked)");
        }
        let round = place
            .round
            .filter(|_| has_order)
            .map(|round| format!("round {round}"))
            .unwrap_or_default();
        row.extend([Line::default().dim(round), follows(place, &by_id), title]);
        rows.push(row);
    }
    rows
}

/// "after T001, T002": each by its number in the plan, its own id or its title. One that another of
/// them follows goes without saying.
fn follows(place: &Place, by_id: &HashMap<&CardId, (&CurrentCard, &Place)>) -> Line {
    let implied: HashSet<_> = place.follows.iter().flat_map(|id| &by_id[id].1.follows).collect();
    let name = |id: &CardId| {
        let (card, place) = by_id[id];
        place.number.as_deref().or(card.own_id()).unwrap_or(&card.title)
    };
    let names: Vec<_> = place.follows.iter().filter(|id| !implied.contains(id)).map(name).collect();
    let all = format!("after {}", names.join(", "));
    let text = match names[..] {
        [] => String::new(),
        [first, _, ..] if all.len() > FOLLOWS_WIDTH => {
            format!("after {first} and {} more", names.len() - 1)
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
    let ticked = plan.order.iter().filter(|place| place.ticked && place.round.is_some()).count();
    if plan.dry_run && ticked > 0 {
        let tasks = count(ticked, "task");
        ui.print(line(format!(
            "Ticked: {tasks}. A tick on the trunk closes a card that nobody has started."
        )));
    }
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
