//! The command line: parse, call one operation, render its outcome.

mod args;
mod commands;
mod help;
pub(crate) mod line;
pub(crate) mod render;
mod ui;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use commands::Command;
use ui::Ui;

use crate::error::{Code, Error};

/// Track tasks in git, with status that is observed and never reported.
///
/// With no command, shows what needs attention and the card held here.
#[derive(Parser)]
#[command(name = "git-board", bin_name = "git board", version, max_term_width = 100)]
struct Cli {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

/// The whole grammar, for generating references from.
pub fn grammar() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    let (mut ui, outcome) = match Cli::try_parse() {
        Ok(Cli { json, command }) => {
            let mut ui = Ui::new(json);
            let outcome = commands::run(command, &mut ui);
            (ui, outcome)
        }
        Err(error) if error.use_stderr() && args::has_flag("--json") => {
            let text = error.render().to_string();
            let message =
                text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            (
                Ui::new(true),
                Err(Error::new(Code::Usage, message)
                    .hint("`git board help` lists the commands and their options")),
            )
        }
        // The overview is made only when it is asked for.
        Err(error) if error.kind() == clap::error::ErrorKind::DisplayHelp => {
            let overview = help::overview(&grammar());
            grammar().override_help(overview).try_get_matches().err().unwrap_or(error).exit()
        }
        Err(error) => error.exit(),
    };
    if let Err(error) = &outcome {
        ui.fail(error);
    }
    ExitCode::from(ui.finish())
}
