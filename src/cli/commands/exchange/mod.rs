//! Import and export.

mod export;
mod import;
mod markdown;

use crate::cli::ui::Ui;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum ExchangeCommand {
    /// Bring cards from beads, Backlog.md, task-master, a forge and others
    Import(import::Args),
    /// Write the whole board as JSON lines or as Markdown
    Export(export::Args),
}

pub fn run(command: ExchangeCommand, ui: &mut Ui) -> Result<()> {
    match command {
        ExchangeCommand::Import(args) => import::run(args, ui),
        ExchangeCommand::Export(args) => export::run(args, ui),
    }
}
