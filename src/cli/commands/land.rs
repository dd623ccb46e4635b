use std::time::{Duration, Instant};

use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::Seconds;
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
            return super::print_changed(ui, "Landed", card);
        }
        if let Some(error) = landings.error.take().or(landings.refused.pop().map(|it| it.error)) {
            return Err(error);
        }
    }
    ui.result(&landings, |ui| {
        print(ui, &landings);
        for waiting in &landings.waiting {
            ui.remark(line(format!("Left: {}", waiting.error)));
        }
        if landings.is_empty() && landings.waiting.is_empty() {
            ui.print(line("No card is waiting to land."));
        }
    });
    let failure = landings.error.as_ref().or(landings.refused.first().map(|it| &it.error));
    ui.exit_with(failure.map_or(0, |error| error.exit_code()));
    Ok(())
}

/// Prints a result each time that cards have landed or been refused.
fn keep_landing(ui: &mut Ui, limit: Option<Seconds>, options: Options<'_>) -> Result<()> {
    let deadline = limit.map(|limit| Instant::now() + Duration::from_secs(limit.0.into()));
    loop {
        let landings = ui.with_board(|board| land(board, &Wanted::All, options))?;
        if !landings.is_empty() {
            ui.result(&landings, |ui| print(ui, &landings));
        }
        if let Some(error) = landings.error.as_ref().filter(|error| !is_worth_retrying(error)) {
            ui.exit_with(error.exit_code());
            return Ok(());
        }
        ui.remark(line("Waiting for work to land."));
        if !ui.with_stored(|board| landings.watch.wait(board, deadline, options))? {
            return Ok(());
        }
    }
}

fn print(ui: &mut Ui, landings: &Landings) {
    ui.print_all(landings.cards.iter().map(|card| render::did("Landed", card)));
    let errors = landings.refused.iter().map(|refused| &refused.error).chain(&landings.error);
    ui.remark_all(errors.flat_map(render::error));
}
