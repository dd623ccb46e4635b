use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops;

#[derive(clap::Args)]
pub struct Args {
    /// The card [default: the one claimed here]
    id: Option<String>,
    /// Land it as one commit, instead of a merge
    #[arg(long)]
    squash: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let card = ui.with_board(|board| {
        ops::land::land(board, args.id.as_deref(), args.squash, Ui::echo(false))
    })?;
    super::print_changed(ui, "Landed", &card)
}
