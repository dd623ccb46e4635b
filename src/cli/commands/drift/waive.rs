use crate::cli::args;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::drift::Check;
use crate::ops::drift::waive;

#[derive(clap::Args)]
pub struct Args {
    /// scope, off-limits, dependency, diff-size, regression, test-weakened, loop, command or judge
    check: Check,
    /// A path, a glob from the top of the work tree, or a package, test, gate or denied command
    /// [default: all]
    what: Option<String>,
    /// Why; `-` reads standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
    /// The finding was untrue
    #[arg(long)]
    false_alarm: bool,
    /// The card [default: the one claimed here]
    #[arg(long, value_name = "ID")]
    card: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let Args { check, what, reason, false_alarm, card } = args;
    let reason = args::or_stdin("reason", &reason)?;
    let card = ui.with_board(|board| {
        waive(board, card.as_deref(), check, what.as_deref(), false_alarm, &reason)
    })?;
    let verb = if false_alarm {
        format!("Recorded a false alarm of {check} on")
    } else {
        format!("Waived {check} on")
    };
    crate::cli::commands::print_changed(ui, &verb, &card)
}
