//! The command line: parse, call one operation, render its outcome.

mod args;
mod commands;
mod help;
mod programs;
mod suggest;
mod ui;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use commands::Command;
use ui::Ui;

/// Track tasks in git, with status that is observed and never reported.
///
/// With no command, shows what needs attention and the card claimed here.
#[derive(Default, Parser)]
#[command(name = "git-board", bin_name = "git board", version, max_term_width = 100)]
struct Cli {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// With no command, show at most this many cards in each list; 0 shows all [default: 10]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(subcommand)]
    command: Option<Command>,
}

/// The whole grammar, for generating references from.
pub fn grammar() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    // Bare `git board` is run often, and needs no parser.
    let is_bare = std::env::args_os().len() == 1;
    let parsed = if is_bare { Ok(Cli::default()) } else { Cli::try_parse() };
    let (mut ui, outcome) = match parsed {
        Ok(Cli { json, limit, command }) => {
            let mut ui = Ui::new(json);
            let outcome = commands::run(command, limit, &mut ui);
            (ui, outcome)
        }
        // The overview is made only when it is asked for.
        Err(error) if error.kind() == clap::error::ErrorKind::DisplayHelp => {
            let overview = help::overview(&grammar());
            grammar().override_help(overview).try_get_matches().err().unwrap_or(error).exit()
        }
        Err(error) => {
            let json = error.use_stderr() && args::has_flag("--json");
            let ours = match suggest::for_mistake(&error) {
                Some(ours) => ours,
                None if json => suggest::usage(&error),
                None => error.exit(),
            };
            (Ui::new(json), Err(ours))
        }
    };
    if let Err(error) = &outcome {
        ui.fail(error);
    }
    ExitCode::from(ui.finish())
}
