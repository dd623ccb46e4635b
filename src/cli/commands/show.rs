use crate::cli::args::Limit;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::Time;
use crate::ops::read::{CommitCards, Relation, cards_of_commit};
use crate::ops::show::{Story, show};
use crate::render::line::Line;
use crate::render::story::timeline;
use crate::render::{named, table};

const LIMIT_HELP: &str = "Show the last N events; 0 is no limit [default: 20, and all as JSON]";

#[derive(clap::Args)]
#[command(mut_arg("limit", |arg| arg.help(LIMIT_HELP)))]
pub struct Args {
    /// The card, or a commit of its work or that landed it [default: the one claimed here]
    id: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let limit = if ui.is_json() && !args.limit.is_given() { None } else { args.limit.get() };
    let (story, commit, now) = ui.with_board(|board| {
        let name = args.id.as_deref();
        let commit = name.map(|name| cards_of_commit(board, name)).transpose()?.flatten();
        let closest = commit.as_ref().map(|commit| commit.cards[0].card.id.as_str());
        Ok((show(board, closest.or(name), limit)?, commit, board.now()))
    })?;
    ui.result(&Json { card: &story, commit: commit.as_ref() }, |ui| {
        commit.iter().for_each(|commit| print_commit(ui, commit));
        print(ui, &story, now);
    });
    Ok(())
}

#[derive(serde::Serialize)]
struct Json<'a> {
    card: &'a Story,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<&'a CommitCards>,
}

fn print_commit(ui: &mut Ui, commit: &CommitCards) {
    for found in &commit.cards {
        let relation = match found.relation {
            Relation::Landed => " landed ",
            Relation::Own => " is a commit of ",
            Relation::Copy => " makes the same change as work of ",
            Relation::Reverted => " reverted ",
        };
        ui.print(Line::default().id(commit.sha.short()).text(relation).then(named(&found.card)));
    }
    ui.print(Line::default());
}

fn print(ui: &mut Ui, story: &Story, now: Time) {
    let card = &story.card;
    ui.print(Line::default().id(&card.id).text(" ").bold(&card.title));
    let cut = table::cut_notice(story.events.len(), story.events_total, "events");
    ui.print_all(timeline(story, now, cut).into_iter().map(|(line, _)| line));
}
