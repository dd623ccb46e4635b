use super::list::empty_message;
use crate::cli::args::{self, Limit};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops;
use crate::store::Filter;

#[derive(clap::Args)]
pub struct Args {
    /// Only cards with these labels, separated by commas; may be repeated
    #[arg(long, short)]
    label: Vec<String>,
    /// Only cards with one of these priorities
    #[arg(long, short, value_name = "0-4", value_delimiter = ',', value_parser = args::priority)]
    priority: Vec<u8>,
    /// Only cards that are assigned to NAME, or to `none`
    #[arg(long, value_name = "NAME", value_parser = args::parse_or_none::<String>)]
    assignee: Option<args::OrNone<String>>,
    #[command(flatten)]
    limit: Limit,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let labels = ops::add::wanted_labels(&args.label);
    let assignee = args::assignee_filter(args.assignee);
    let filter = Filter { labels, priorities: args.priority, assignee, ..Filter::default() };
    let (page, if_empty) = ui.with_board(|board| {
        let page = ops::ready::ready(board, &filter, args.limit.get())?;
        let text = "Nothing is ready; `git board show ID` says what a card waits for.";
        Ok((page, empty_message(board, text)))
    })?;
    super::list::print_page(ui, &page, if_empty);
    Ok(())
}
