use super::hooks;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::count;
use crate::ops::setup::{self, Initialised};
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// The branch on which work counts as landed, for every clone; in a fork, `upstream/main`
    /// [default: where the default branch pulls from]
    #[arg(long, value_name = "[REMOTE/]BRANCH")]
    trunk: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let initialised = ui.with_stored(|board| setup::init(board, args.trunk.as_deref()))?;
    ui.result(&initialised, |ui| print(ui, &initialised));
    Ok(())
}

fn print(ui: &mut Ui, board: &Initialised) {
    let cards = count(board.cards, "card");
    ui.print(line(match &board.remote {
        Some(remote) if board.shared => {
            format!("The board has {cards}, and is shared through {remote}.")
        }
        Some(remote) => format!(
            "The board has {cards}, and stays here until `git board sync` shares it with {remote}."
        ),
        None => format!("The board has {cards}."),
    }));
    ui.print(match &board.trunk {
        Some(trunk) => line(format!("Work is done when it lands on {trunk}.")),
        None => {
            line("No branch is clearly the trunk: name it with `git board init --trunk BRANCH`.")
        }
    });
    hooks::print(ui, &board.hooks);
    if let Some(command) = board.suggested_gate {
        ui.print(line(
            "For `git board done` to demand passing tests, commit this to the trunk as \
             .board.toml:",
        ));
        ui.print(line("    [gates.test]"));
        ui.print(line(format!("    run = \"{command}\"")));
    }
    if let Some(command) = board.suggested_setup {
        ui.print(line("    [checkout]"));
        ui.print(line(format!("    setup = \"{command}\"")));
    }
}

pub fn uninstall(ui: &mut Ui) -> Result<()> {
    let removed = ui.with_stored(setup::uninstall)?;
    ui.result(&removed, |ui| {
        let refs = count(removed.refs, "helper ref");
        let settings = count(removed.settings, "setting");
        ui.print(line(format!(
            "Removed {refs}, {settings} and the local files. The board stays under refs/board/."
        )));
        hooks::print_removal(ui, &removed.hooks);
    });
    Ok(())
}
