use crate::cli::args::{self, Limit};
use crate::cli::line::{Line, line};
use crate::cli::render::{self, table};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::State;
use crate::ops::{self, Board};
use crate::store::Filter;

#[derive(clap::Args)]
pub struct Args {
    /// Include done, closed and dropped cards
    #[arg(long, short)]
    all: bool,
    /// Only cards in one of these states
    #[arg(long, short, value_delimiter = ',')]
    state: Vec<State>,
    /// Only cards with this label; may be repeated
    #[arg(long, short)]
    label: Vec<String>,
    /// Only cards that this actor holds or finished
    #[arg(long, value_name = "ACTOR")]
    owner: Option<String>,
    /// Only cards with one of these priorities
    #[arg(long, short, value_name = "0-4", value_delimiter = ',', value_parser = args::priority)]
    priority: Vec<u8>,
    #[command(flatten)]
    limit: Limit,
}

/// What to say of an empty result: how to get a board if there is none, and otherwise `text`.
pub fn nothing(board: &Board, text: &str) -> Vec<Line> {
    board
        .absence()
        .map_or_else(|| vec![line(text)], |absence| render::problem(Line::default(), &absence))
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let text = if args.all || !args.state.is_empty() {
        "No cards match."
    } else {
        "No unfinished cards match; --all includes the rest."
    };
    let filter = Filter {
        states: args.state,
        labels: args.label,
        owner: args.owner,
        priorities: args.priority,
    };
    let (page, nothing) = ui.with_board(|board| {
        Ok((ops::read::list(board, filter, args.all, args.limit.get())?, nothing(board, text)))
    })?;
    table::page(ui, &page, nothing);
    Ok(())
}
