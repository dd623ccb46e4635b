use std::io::{IsTerminal, stdin};

use crate::agent::{self, Name};
use crate::cli::ui::Ui;
use crate::error::{Code, Error, Result};

// Takes any words, since agents read a usage error's exit code as a refusal of their action.
#[derive(clap::Args)]
pub struct Args {
    /// claude, codex, gemini or copilot
    #[arg(value_name = "AGENT", allow_hyphen_values = true)]
    words: Vec<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let agent = args.words.iter().find_map(|word| word.parse::<Name>().ok());
    let Some(agent) = agent.filter(|_| !stdin().is_terminal()) else {
        return Err(Error::new(
            Code::InvalidInput,
            "a hook takes claude, codex, gemini or copilot, and a payload on standard input",
        )
        .hint("`git board setup AGENT` has the agent call it"));
    };
    // Gemini would read a crash as a refusal too.
    std::panic::set_hook(Box::new(move |panic| {
        let here = std::env::current_dir().unwrap_or_default();
        agent::count_failure(agent, &here, &panic.to_string());
        std::process::exit(0);
    }));
    if let Some(reply) = agent::hook(agent, stdin().lock()) {
        let mut json = Ui::new(true);
        json.result(&reply, |_| {});
        ui.exit_with(json.finish());
    }
    Ok(())
}
