use super::One;
use crate::cli::args::Limit;
use crate::cli::line::Line;
use crate::cli::render::story::{facts, heading, indented};
use crate::cli::render::{event, table};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::{Action, Time};
use crate::ops::read::{Story, show};

#[derive(clap::Args)]
#[command(mut_arg("limit", |arg| arg.help("Show the last N events; 0 is no limit [default: 20, and all as JSON]")))]
pub struct Args {
    /// The card [default: the one held here]
    id: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let limit = args.limit.get().filter(|_| args.limit.is_given() || !ui.is_json());
    let (story, now) =
        ui.with_board(|board| Ok((show(board, args.id.as_deref(), limit)?, board.now)))?;
    ui.result(&One { card: &story }, |ui| print(ui, &story, now));
    Ok(())
}

fn print(ui: &mut Ui, story: &Story, now: Time) {
    let card = &story.card;
    ui.print(Line::default().id(&card.id).text(" ").bold(&card.title));
    let fact = |(name, value): (&str, Line)| {
        (value.width() > 0).then(|| Line::default().dim(name).column(11).then(value))
    };
    ui.print_all(facts(story, now).into_iter().filter_map(fact));
    if !card.body.is_empty() {
        ui.print(Line::default());
        ui.print_all(indented(&card.body));
    }
    ui.print(Line::default());
    ui.print_all(table::cut_notice(story.events.len(), story.events_total, "events"));
    let headings =
        table::table(story.events.iter().map(|entry| heading(entry, now)).collect(), usize::MAX);
    for (heading, entry) in headings.into_iter().zip(&story.events) {
        ui.print(heading);
        let is_current_title = matches!(&entry.record.event.action, Action::Create(draft) if draft.title == card.title);
        ui.print_all(
            event::describe(&entry.record)
                .1
                .filter(|_| !is_current_title)
                .into_iter()
                .flat_map(indented),
        );
    }
}
