use std::collections::HashMap;

use camino::Utf8PathBuf;

use super::list::empty_message;
use crate::cli::args::Limit;
use crate::cli::ui::Ui;
use crate::env;
use crate::error::Result;
use crate::model::text::count;
use crate::model::{Seconds, Time};
use crate::ops::read::{LogQuery, log};
use crate::render::line::{Line, line};
use crate::render::{self, event, table};
use crate::store::Record;

const TITLE_WIDTH: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    /// Only this card's events
    id: Option<String>,
    /// Only events from then on: a duration back from now, a date or a time
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Time>,
    #[command(flatten)]
    limit: Limit,
    /// Only submissions, landings and reverts of work that changes these files or folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<Utf8PathBuf>,
}

fn since(text: &str) -> Result<Time, &'static str> {
    let now = env::now();
    match text.trim().trim_end_matches(" ago").parse::<Seconds>() {
        Ok(span) => Ok(Time(now.0 - i64::from(span.0))),
        Err(_) => Time::parse(text, now, &jiff::tz::TimeZone::system(), false),
    }
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let query = LogQuery { card: args.id, since: args.since, paths: args.paths };
    let (log, now, if_empty) = ui.with_board(|board| {
        let log = log(board, &query, args.limit.get())?;
        Ok((log, board.now(), empty_message(board, "No events.")))
    })?;
    let titles: HashMap<_, _> = log.cards.iter().map(|card| (&card.id, &card.title)).collect();
    let row = |record: &Record| {
        let (what, text) = event::describe(record);
        let title = record.event.card.as_ref().and_then(|id| titles.get(id));
        vec![
            Line::default().dim(render::ago(record.event.at, now)),
            Line::default().id(record.event.card.as_ref().map_or("", |card| card.as_str())),
            title.map(line).unwrap_or_default().fit(TITLE_WIDTH),
            table::actor(&record.event.actor),
            line(what).text(text.map_or(String::new(), |text| format!(": {text}"))),
        ]
    };
    ui.result(&log, |ui| {
        ui.print_all(table::table(log.events.iter().map(row).collect(), ui.width()));
        ui.print_all(table::cut_notice(log.events.len(), log.total, "events"));
    });
    if log.unlisted > 0 {
        let events = count(log.unlisted, "event");
        ui.remark(line(format!("Not searched: {events} about work with too many files to list.")));
    }
    if log.total == 0 {
        ui.remark_all(if_empty);
    }
    Ok(())
}
