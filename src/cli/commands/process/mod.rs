//! Workflows, the MCP server, the scorecard and the doctor.

mod doctor;
mod stats;
mod step;

use crate::cli::ui::Ui;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum ProcessCommand {
    /// Show where a card is in its workflow, or move it
    Step(step::Args),
    /// Serve the board to a coding agent, over MCP on standard input and output
    Mcp,
    /// Measure the process: landings, waits, overrides and ceremony
    Stats(stats::Args),
    /// Check that landings are being seen and shared
    Doctor(doctor::Args),
}

pub fn run(command: ProcessCommand, ui: &mut Ui) -> Result<()> {
    match command {
        ProcessCommand::Step(args) => step::run(args, ui),
        ProcessCommand::Mcp => crate::mcp::serve(),
        ProcessCommand::Stats(args) => stats::run(args, ui),
        ProcessCommand::Doctor(args) => doctor::run(args, ui),
    }
}
