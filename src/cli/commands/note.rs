use crate::cli::args;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops;

#[derive(clap::Args)]
#[command(override_usage = "git board note [OPTIONS] [ID] <TEXT>")]
pub struct Args {
    /// The card [default: the one claimed here]
    #[arg(value_name = "ID", allow_hyphen_values = true, value_parser = args::text)]
    first: Option<String>,
    /// The note; `-` reads standard input
    #[arg(value_name = "TEXT", allow_hyphen_values = true, value_parser = args::text)]
    second: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let words: Vec<_> = args.first.into_iter().chain(args.second).collect();
    let (id, text) = args::id_and_text("note", &words, None)?;
    let card = ui.with_board(|board| ops::note::note(board, id.as_deref(), &text))?;
    super::print_changed(ui, "Noted on", &card)
}
