use serde_json::value::RawValue;

use crate::cli::args::{self, Limit};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::State;
use crate::model::summary::Summary;
use crate::ops::tree::Tree;
use crate::ops::{self, Board};
use crate::render::line::{Line, line};
use crate::render::{self, table};
use crate::store::{CardList, Filter};

#[derive(clap::Args)]
pub struct Args {
    /// Include done, closed and dropped cards
    #[arg(long, short)]
    all: bool,
    /// Only cards in one of these states
    #[arg(long, short, value_delimiter = ',')]
    state: Vec<State>,
    /// Only cards with these labels, separated by commas; may be repeated
    #[arg(long, short)]
    label: Vec<String>,
    /// Only cards that this actor holds or finished
    #[arg(long, value_name = "ACTOR")]
    owner: Option<String>,
    /// Only cards with one of these priorities
    #[arg(long, short, value_name = "0-4", value_delimiter = ',', value_parser = args::priority)]
    priority: Vec<u8>,
    /// Show children under their parents
    #[arg(long)]
    tree: bool,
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
        labels: ops::add::wanted_labels(&args.label),
        owner: args.owner,
        priorities: args.priority,
    };
    if args.tree {
        let (tree, nothing) = ui.with_board(|board| {
            Ok((ops::tree::tree(board, filter, args.all, args.limit.get())?, nothing(board, text)))
        })?;
        print_tree(ui, &tree, nothing);
        return Ok(());
    }
    if ui.is_json() {
        let (page, nothing): (CardList<Box<RawValue>>, _) = ui.with_board(|board| {
            Ok((ops::read::list(board, filter, args.all, args.limit.get())?, nothing(board, text)))
        })?;
        ui.result(&page, |_| ());
        remark_if_empty(ui, &page, nothing);
        return Ok(());
    }
    let (page, nothing) = ui.with_board(|board| {
        Ok((ops::read::list(board, filter, args.all, args.limit.get())?, nothing(board, text)))
    })?;
    print_page(ui, &page, nothing);
    Ok(())
}

fn print_tree(ui: &mut Ui, Tree { page, rows }: &Tree, nothing: Vec<Line>) {
    /// Deeper cards are indented no further.
    const DEEPEST: usize = 12;
    if ui.is_json() || page.total == 0 {
        return print_page(ui, page, nothing);
    }
    let lines = page.cards.iter().zip(rows).map(|(card, (depth, progress))| {
        let mut row = table::summary_row(card);
        let progress = progress
            .map_or(String::new(), |progress| format!("  ({})", render::progress(progress)));
        let title =
            row.pop().map(|title| line("  ".repeat(DEEPEST.min(*depth))).then(title).dim(progress));
        row.into_iter().chain(title).collect()
    });
    ui.print_all(table::table(lines.collect(), ui.width()));
    ui.print_all(table::cut_notice(page.cards.len(), page.total, "cards"));
}

/// Prints a list of cards, or `nothing` if it is empty.
pub fn print_page(ui: &mut Ui, page: &CardList<Summary>, nothing: Vec<Line>) {
    ui.result(page, |ui| {
        ui.print_all(table::table(page.cards.iter().map(table::summary_row).collect(), ui.width()));
        ui.print_all(table::cut_notice(page.cards.len(), page.total, "cards"));
    });
    remark_if_empty(ui, page, nothing);
}

fn remark_if_empty<T>(ui: &mut Ui, page: &CardList<T>, nothing: Vec<Line>) {
    if page.total == 0 {
        ui.remark_all(nothing);
    }
}
