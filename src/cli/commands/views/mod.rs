//! The terminal UI and the web page.

mod tui;
mod web;

use crate::cli::ui::Ui;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Watch and steer the board in the terminal
    Tui(tui::Args),
    /// Show the board as a live page, or write it to a file
    Web(web::Args),
}

pub fn run(command: Command, ui: &mut Ui) -> Result<()> {
    match command {
        Command::Tui(args) => tui::run(args, ui),
        Command::Web(args) => web::run(args, ui),
    }
}
