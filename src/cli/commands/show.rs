use super::CardJson;
use crate::cli::args::Limit;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::Time;
use crate::ops::show::{Story, show};
use crate::render::line::Line;
use crate::render::story::timeline;
use crate::render::table;

const LIMIT_HELP: &str = "Show the last N events; 0 is no limit [default: 20, and all as JSON]";

#[derive(clap::Args)]
#[command(mut_arg("limit", |arg| arg.help(LIMIT_HELP)))]
pub struct Args {
    /// The card [default: the one claimed here]
    id: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let limit = if ui.is_json() && !args.limit.is_given() { None } else { args.limit.get() };
    let (story, now) =
        ui.with_board(|board| Ok((show(board, args.id.as_deref(), limit)?, board.now())))?;
    ui.result(&CardJson { card: &story }, |ui| print(ui, &story, now));
    Ok(())
}

fn print(ui: &mut Ui, story: &Story, now: Time) {
    let card = &story.card;
    ui.print(Line::default().id(&card.id).text(" ").bold(&card.title));
    let cut = table::cut_notice(story.events.len(), story.events_total, "events");
    ui.print_all(timeline(story, now, cut).into_iter().map(|(line, _)| line));
}
