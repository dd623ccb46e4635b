//! Checks and agent hooks.

mod check;
mod hook;
mod prime;
mod setup;
mod waive;

use crate::cli::ui::Ui;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum DriftCommand {
    /// Look for drift in a card's work, or in a range of commits
    Check(check::Args),
    /// Lift a check from a card, or report a false alarm
    Waive(waive::Args),
    /// Print the card's goal, scope, criteria and latest notes, in under 2 kB
    Prime(prime::Args),
    /// Add the hooks and the MCP server to a coding agent's project settings
    Setup(setup::Args),
    /// Answer a coding agent's hook, from the payload on standard input
    Hook(hook::Args),
}

pub fn run(command: DriftCommand, ui: &mut Ui) -> Result<()> {
    match command {
        DriftCommand::Check(args) => check::run(args, ui),
        DriftCommand::Waive(args) => waive::run(args, ui),
        DriftCommand::Prime(args) => prime::run(args, ui),
        DriftCommand::Setup(args) => setup::run(args, ui),
        DriftCommand::Hook(args) => hook::run(args, ui),
    }
}
