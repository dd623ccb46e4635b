use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops::drift::prime;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// The card [default: the one claimed here]
    id: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let brief = ui.with_board(|board| prime(board, args.id.as_deref()))?;
    ui.result(&brief, |ui| ui.print_all(brief.text.lines().map(line)));
    Ok(())
}
