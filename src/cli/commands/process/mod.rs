//! Workflows, the MCP server, the scorecard and the doctor.

mod doctor;
mod stats;
mod step;

use crate::cli::ui::Ui;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show where a card is in its workflow, or move it
    Step(step::Args),
    /// Serve the board to a coding agent, over MCP on standard input and output
    Mcp,
    /// Measure the process: landings, waits, overrides and ceremony
    Stats(stats::Args),
    /// Check that landings are being seen and shared
    Doctor(doctor::Args),
}

pub fn run(command: Command, ui: &mut Ui) -> Result<()> {
    match command {
        Command::Step(args) => step::run(args, ui),
        Command::Mcp => crate::mcp::serve(),
        Command::Stats(args) => stats::run(args, ui),
        Command::Doctor(args) => doctor::run(args, ui),
    }
}
