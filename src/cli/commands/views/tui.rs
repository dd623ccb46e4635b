use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops::overview::overview;

/// How many cards of each column `--json` prints.
const SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "Press ? for the keys. With --json, prints the columns once and exits.")]
pub struct Args {
    /// Begin with this filter: words, an id, label:NAME, owner:NAME or priority:N
    filter: Vec<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let filter = args.filter.join(" ");
    if !ui.is_json() {
        return crate::tui::run(filter);
    }
    let overview = ui.with_board(|board| overview(board, &filter.parse()?, SHOWN))?;
    ui.result(&overview, |_| ());
    Ok(())
}
