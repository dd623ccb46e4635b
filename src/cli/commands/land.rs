use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::{Card, Seconds, State};
use crate::ops::Notice;
use crate::ops::land::{Landings, Options, Wanted, is_worth_retrying, land};
use crate::render;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// The cards [default: the one claimed here]
    ids: Vec<String>,
    /// Land every submitted card that can
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// With --all, go on landing cards as they are submitted, for ever or for this long
    #[arg(long, value_name = "DURATION", requires = "all")]
    wait: Option<Option<Seconds>>,
    /// Land each as one commit, instead of a merge
    #[arg(long)]
    squash: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let tell = &|notice: Notice| Ui::new(false).remark_all(render::notice(&notice));
    let options = Options {
        squash: args.squash,
        echo: Ui::echo(false),
        tell,
        describe_report: super::report::markdown_of,
    };
    if let Some(limit) = args.wait {
        return keep_landing(ui, limit, options);
    }
    let is_one_card = !args.all && args.ids.len() <= 1;
    let wanted = match args.ids {
        _ if args.all => Wanted::All,
        ids if ids.is_empty() => Wanted::Claimed,
        ids => Wanted::Named(ids),
    };
    let mut landings = ui.with_board(|board| land(board, &wanted, options))?;
    if is_one_card {
        if let Some(card) = landings.cards.first() {
            super::print_changed(ui, verb(card), card)?;
            ui.remark_all(next_delivery(card).map(line));
            return Ok(());
        }
        if let Some(error) = landings.error.take().or(landings.refused.pop().map(|it| it.error)) {
            return Err(error);
        }
    }
    ui.result(&landings, |ui| {
        print(ui, &landings);
        ui.remark_all(left(&landings).into_iter().map(line));
        if landings.is_empty() && landings.waiting.is_empty() {
            ui.print(line("No card is waiting to land."));
        }
    });
    let failure = landings.error.as_ref().or(landings.refused.first().map(|it| &it.error));
    ui.exit_with(failure.map_or(0, |error| error.exit_code()));
    Ok(())
}

/// Prints a result each time that cards have landed, been refused, or been left for a new reason.
///
/// When the time is up, it fails if the last try did, or if a card that it refused still waits.
fn keep_landing(ui: &mut Ui, limit: Option<Seconds>, options: Options<'_>) -> Result<()> {
    let deadline = limit.map(|limit| Instant::now() + Duration::from_secs(limit.0.into()));
    let mut last_left = None;
    let mut last_refusals = Vec::new();
    let mut exit_codes = HashMap::new();
    loop {
        let landings = ui.with_board(|board| land(board, &Wanted::All, options))?;
        let said = last_left.replace(left(&landings));
        let mut news = left(&landings);
        news.retain(|text| !said.iter().flatten().any(|old| old == text));
        let refusals: Vec<_> = landings.refused.iter().map(|it| it.error.message.clone()).collect();
        let has_news = !landings.cards.is_empty()
            || landings.error.is_some()
            || !news.is_empty()
            || refusals.iter().any(|refusal| !last_refusals.contains(refusal));
        last_refusals = refusals;
        if has_news {
            ui.result(&landings, |ui| {
                print(ui, &landings);
                ui.remark_all(news.iter().cloned().map(line));
            });
        }
        if let Some(error) = landings.error.as_ref().filter(|error| !is_worth_retrying(error)) {
            ui.exit_with(error.exit_code());
            return Ok(());
        }
        if has_news || said.is_none() {
            ui.remark(line("Waiting for work to land."));
        }
        exit_codes
            .extend(landings.refused.iter().map(|it| (it.card.id.clone(), it.error.exit_code())));
        if !ui.with_stored(|board| landings.watch.wait(board, deadline, options))? {
            let mut unlanded = landings.refused.iter().chain(&landings.waiting);
            let of_card = unlanded.find_map(|it| exit_codes.get(&it.card.id).copied());
            ui.exit_with(landings.error.map(|error| error.exit_code()).or(of_card).unwrap_or(0));
            return Ok(());
        }
    }
}

fn verb(landed: &Card) -> &'static str {
    if landed.state == State::Submitted { "Landed a delivery of" } else { "Landed" }
}

fn next_delivery(landed: &Card) -> Option<String> {
    let hint = format!("Another delivery waits; `git board land {}` lands the next.", landed.id);
    (landed.state == State::Submitted).then_some(hint)
}

/// A line for each card that was not ready to be tried.
fn left(landings: &Landings) -> Vec<String> {
    landings.waiting.iter().map(|waiting| format!("Left: {}", waiting.error)).collect()
}

fn print(ui: &mut Ui, landings: &Landings) {
    ui.print_all(landings.cards.iter().map(|card| render::did(verb(card), card)));
    let errors = landings.refused.iter().map(|refused| &refused.error).chain(&landings.error);
    ui.remark_all(errors.flat_map(render::error));
}
