use super::list::empty_message;
use crate::cli::args::Limit;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops;

#[derive(clap::Args)]
pub struct Args {
    /// Text that the card must contain, every word of it, in any case
    #[arg(required = true)]
    words: Vec<String>,
    #[command(flatten)]
    limit: Limit,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let (page, if_empty) = ui.with_board(|board| {
        let page = ops::read::search(board, &args.words, args.limit.get())?;
        Ok((page, empty_message(board, "No cards match.")))
    })?;
    super::list::print_page(ui, &page, if_empty);
    Ok(())
}
