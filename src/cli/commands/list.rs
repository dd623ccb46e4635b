use serde_json::value::RawValue;

use crate::cli::args::{self, Limit};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::State;
use crate::model::summary::Summary;
use crate::ops::read::LandedCard;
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
    /// Only cards that this actor has claimed or finished
    #[arg(long, value_name = "ACTOR")]
    owner: Option<String>,
    /// Only cards with one of these priorities
    #[arg(long, short, value_name = "0-4", value_delimiter = ',', value_parser = args::priority)]
    priority: Vec<u8>,
    /// Only cards that are assigned to NAME, or to `none`
    #[arg(long, value_name = "NAME", value_parser = args::parse_or_none::<String>)]
    assignee: Option<args::OrNone<String>>,
    /// The cards that landed in these commits, newest first; all of them, unless --limit is given
    #[arg(long, value_name = "A..B", conflicts_with = "tree")]
    landed: Option<String>,
    /// Show children under their parents
    #[arg(long)]
    tree: bool,
    #[command(flatten)]
    limit: Limit,
}

/// What to say of an empty result: how to get a board if there is none, and otherwise `text`.
pub fn empty_message(board: &Board, text: &str) -> Vec<Line> {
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
        assignee: args::assignee_filter(args.assignee),
    };
    if let Some(range) = &args.landed {
        let limit = args.limit.get().filter(|_| args.limit.is_given());
        return list_landed(ui, range, &filter, limit);
    }
    if args.tree {
        let (tree, if_empty) = ui.with_board(|board| {
            Ok((
                ops::tree::tree(board, filter, args.all, args.limit.get())?,
                empty_message(board, text),
            ))
        })?;
        print_tree(ui, &tree, if_empty);
        return Ok(());
    }
    if ui.is_json() {
        // The index has each card's JSON, which is printed without being parsed.
        let (page, if_empty): (CardList<Box<RawValue>>, _) = ui.with_board(|board| {
            Ok((
                ops::read::list(board, filter, args.all, args.limit.get())?,
                empty_message(board, text),
            ))
        })?;
        ui.result(&page, |_| ());
        remark_if_empty(ui, &page, if_empty);
        return Ok(());
    }
    let (page, if_empty) = ui.with_board(|board| {
        Ok((
            ops::read::list(board, filter, args.all, args.limit.get())?,
            empty_message(board, text),
        ))
    })?;
    print_page(ui, &page, if_empty);
    Ok(())
}

fn list_landed(ui: &mut Ui, range: &str, filter: &Filter, limit: Option<usize>) -> Result<()> {
    let (page, if_empty) = ui.with_board(|board| {
        let page = ops::read::landed_in(board, range, filter, limit)?;
        Ok((page, empty_message(board, &format!("No card that matches landed in {range}."))))
    })?;
    let row = |LandedCard { card, landed_as }: &LandedCard| {
        let mut row = table::summary_row(card);
        row.insert(0, Line::default().dim(landed_as.short()));
        row
    };
    ui.result(&page, |ui| {
        // Release notes need whole titles.
        ui.print_all(table::table(page.cards.iter().map(row).collect(), usize::MAX));
        ui.print_all(table::cut_notice(page.cards.len(), page.total, "cards"));
    });
    remark_if_empty(ui, &page, if_empty);
    Ok(())
}

fn print_tree(ui: &mut Ui, Tree { page, rows }: &Tree, if_empty: Vec<Line>) {
    /// Deeper cards are indented no further.
    const DEEPEST: usize = 12;
    if ui.is_json() || page.total == 0 {
        return print_page(ui, page, if_empty);
    }
    let lines = page.cards.iter().zip(rows).map(|(card, (depth, progress))| {
        let mut row = table::summary_row(card);
        let Some(title) = row.pop() else { return row };
        let mut title = line("  ".repeat(DEEPEST.min(*depth))).then(title);
        if let Some(progress) = progress {
            title = title.dim(format!("  ({})", render::progress(*progress)));
        }
        row.push(title);
        row
    });
    ui.print_all(table::table(lines.collect(), ui.width()));
    ui.print_all(table::cut_notice(page.cards.len(), page.total, "cards"));
}

/// Prints a list of cards, or the message `if_empty` if it is empty.
pub fn print_page(ui: &mut Ui, page: &CardList<Summary>, if_empty: Vec<Line>) {
    ui.result(page, |ui| {
        ui.print_all(table::table(page.cards.iter().map(table::summary_row).collect(), ui.width()));
        ui.print_all(table::cut_notice(page.cards.len(), page.total, "cards"));
    });
    remark_if_empty(ui, page, if_empty);
}

fn remark_if_empty<T>(ui: &mut Ui, page: &CardList<T>, if_empty: Vec<Line>) {
    if page.total == 0 {
        ui.remark_all(if_empty);
    }
}
