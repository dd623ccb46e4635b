//! Checks and agent hooks.

use crate::cli::ui::Ui;
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _: &mut Ui) -> Result<()> {
    match command {}
}
