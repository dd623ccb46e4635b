use std::collections::BTreeMap;

use serde::Serialize;

use crate::cli::ui::Ui;
use crate::error::{Error, Result};
use crate::model::{CurrentCard, State, Time, summary};
use crate::observe::cycles::Cycle;
use crate::ops::Attention;
use crate::ops::inbox::Problem;
use crate::ops::run::Recorded;
use crate::ops::status::{Status, status};
use crate::render::attention::{Advice, advice, problem};
use crate::render::line::{Line, line};
use crate::render::{self, table};
use crate::store::Record;

pub const DEFAULT_LIMIT: usize = 10;

/// `limit` is 0 for no limit.
pub fn run(limit: usize, ui: &mut Ui) -> Result<()> {
    let limit = Some(limit).filter(|&limit| limit > 0);
    let (status, now, absence) =
        ui.with_board(|board| Ok((status(board, limit)?, board.now(), board.absence())))?;
    ui.result(&Json::of(&status, now), |ui| {
        if absence.is_none() {
            print(ui, &status, now);
        }
    });
    ui.remark_all(absence.iter().flat_map(|absence| render::problem(Line::default(), absence)));
    Ok(())
}

fn section(ui: &mut Ui, title: &str, lines: Vec<Line>, left_out: usize) {
    if lines.is_empty() {
        return;
    }
    ui.print(Line::default().bold(title));
    ui.print_all(lines.into_iter().map(|rest| line("  ").then(rest)));
    if left_out > 0 {
        let rest = format!("  and {left_out} more; `git board --limit 0` shows all");
        ui.print(Line::default().dim(rest));
    }
    ui.print(Line::default());
}

fn print(ui: &mut Ui, Status { inbox, claimed, counts }: &Status, now: Time) {
    let width = ui.width() - 2;
    let mut items = Vec::new();
    for item in &inbox.problems {
        // An error in the policy points at its place, on lines of its own.
        items.extend(problem(item).to_string().lines().map(line));
    }
    for item in &inbox.cards {
        items.extend([render::named(&item.card).fit(width), line("  ").text(advice(item, now))]);
    }
    section(ui, "Needs attention", items, inbox.cards_total - inbox.cards.len());
    let rows = table::table(claimed.cards.iter().map(table::card_row).collect(), width);
    section(ui, "Claimed here", rows, claimed.total - claimed.cards.len());

    let counts = counts.iter().filter(|&(_, &n)| n > 0);
    let counts: Vec<_> = counts.map(|(state, n)| format!("{n} {state}")).collect();
    ui.print(line(if counts.is_empty() {
        "No cards yet; `git board add TITLE` adds one.".into()
    } else {
        counts.join(", ")
    }));
}

/// An item of the inbox, with its wording.
#[derive(Serialize)]
struct Item<'a, T> {
    #[serde(flatten)]
    item: &'a T,
    message: String,
    command: Option<String>,
}

impl<'a, T> Item<'a, T> {
    fn new(item: &'a T, advice: Advice) -> Self {
        Self { item, message: advice.to_string(), command: advice.command }
    }
}

/// The fields after `counts` repeat `problems`, kind by kind.
#[derive(Default, Serialize)]
struct Json<'a> {
    #[serde(serialize_with = "summary::all")]
    cards: &'a [CurrentCard],
    total: usize,
    problems: Vec<Item<'a, Problem>>,
    attention: Vec<Item<'a, Attention>>,
    attention_total: usize,
    counts: BTreeMap<State, usize>,
    lost: Vec<&'a Record>,
    cycles: Vec<&'a Cycle>,
    missing_trunk: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    red_trunk: Option<&'a Recorded>,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy_error: Option<&'a Error>,
    #[serde(skip_serializing_if = "Option::is_none")]
    needs_format: Option<u32>,
    stalled: Option<&'a str>,
    unpublished: usize,
    malformed: usize,
    unknown: usize,
}

impl<'a> Json<'a> {
    fn of(Status { inbox, claimed, counts }: &'a Status, now: Time) -> Self {
        let mut json = Self {
            cards: &claimed.cards,
            total: claimed.total,
            problems: inbox.problems.iter().map(|item| Item::new(item, problem(item))).collect(),
            attention: inbox.cards.iter().map(|item| Item::new(item, advice(item, now))).collect(),
            attention_total: inbox.cards_total,
            counts: counts.clone(),
            ..Self::default()
        };
        for problem in &inbox.problems {
            match problem {
                Problem::MissingTrunk { trunk } => json.missing_trunk = Some(trunk),
                Problem::RedTrunk { run } => json.red_trunk = Some(run),
                Problem::UnreadablePolicy { error } => json.policy_error = Some(error),
                Problem::NewerFormat { format } => json.needs_format = Some(*format),
                Problem::Stalled { why } => json.stalled = Some(why),
                Problem::Cycle { cards } => json.cycles.push(cards),
                Problem::Lost { event } => json.lost.push(event),
                Problem::Unpublished { events } => json.unpublished = *events,
                Problem::UnknownEvents { events } => json.unknown = *events,
                Problem::MalformedEvents { events } => json.malformed = *events,
            }
        }
        json
    }
}
