use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::{CurrentCard, Seconds};
use crate::ops;
use crate::ops::run::{Recorded, RunTarget};
use crate::render::proof;

#[derive(clap::Args)]
#[command(
    after_help = "Exits with the command's own code; 124 after a time-out, 130 after Ctrl-C, and \
                  1 where a gate exits 0 and still does not pass."
)]
pub struct Args {
    /// A gate of .board.toml [default: all of them]
    #[arg(conflicts_with = "command")]
    gate: Option<String>,
    /// Any other command, after `--`; it is not given to a shell
    #[arg(last = true)]
    command: Vec<String>,
    /// The card that the evidence goes on [default: the one claimed here]
    #[arg(long, value_name = "ID")]
    card: Option<String>,
    /// Stop the command after this long
    #[arg(long, value_name = "DURATION", requires = "command")]
    timeout: Option<Seconds>,
    /// Run the gate on the trunk, in a checkout of its own
    #[arg(long, conflicts_with = "command")]
    trunk: bool,
}

#[derive(serde::Serialize)]
struct Ran {
    card: Option<CurrentCard>,
    evidence: Vec<Recorded>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let target = if args.command.is_empty() {
        RunTarget::Gates { name: args.gate, on_trunk: args.trunk }
    } else {
        RunTarget::Command { words: args.command, timeout: args.timeout }
    };
    let echo = Ui::echo(!ui.is_json());
    let (card, mut evidence) =
        ui.with_files(|board| ops::run::run(board, args.card.as_deref(), &target, echo))?;
    let failed = evidence.iter().find(|run| !run.evidence.passed);
    ui.exit_with(failed.map_or(0, |run| run.evidence.ending.code().max(1)));
    // Failures come last, where they are seen.
    evidence.sort_by_key(|run| !run.evidence.passed);
    let ran = Ran { card, evidence };
    // The summary goes to stderr, since stdout carries the command's own output.
    ui.result(&ran, |ui| ui.remark_all(ran.evidence.iter().map(proof::run)));
    Ok(())
}
