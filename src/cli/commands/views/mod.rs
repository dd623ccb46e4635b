//! The terminal UI and the web page.

mod tui;
mod web;

use crate::cli::ui::Ui;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum ViewCommand {
    /// Watch and steer the board in the terminal
    Tui(tui::Args),
    /// Watch and review in a browser, or write the board to a file
    Web(web::Args),
}

pub fn run(command: ViewCommand, ui: &mut Ui) -> Result<()> {
    match command {
        ViewCommand::Tui(args) => tui::run(args, ui),
        ViewCommand::Web(args) => web::run(args, ui),
    }
}
