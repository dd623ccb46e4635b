use crate::cli::args::{self, CardFields};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops;

#[derive(clap::Args)]
pub struct Args {
    /// What is to be done
    #[arg(allow_hyphen_values = true, value_parser = args::text)]
    title: String,
    #[command(flatten)]
    fields: CardFields,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let new = args.fields.card(args.title)?;
    let card = ui.with_board(|board| ops::add::add(board, &new))?;
    super::print_changed(ui, "Added", &card)
}
