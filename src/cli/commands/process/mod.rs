//! Workflows, the MCP server, the scorecard and the doctor.

mod stats;

use crate::cli::ui::Ui;
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Measure the process: landings, waits, overrides and ceremony
    Stats(stats::Args),
}

pub fn run(command: Command, ui: &mut Ui) -> Result<()> {
    match command {
        Command::Stats(args) => stats::run(args, ui),
    }
}
