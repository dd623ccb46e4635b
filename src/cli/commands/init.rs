use super::hooks;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::count;
use crate::ops::setup;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// The branch on which work counts as landed, for every clone [default: the remote's default branch]
    #[arg(long, value_name = "BRANCH")]
    trunk: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let board = ui.with_stored(|board| setup::init(board, args.trunk.as_deref()))?;
    ui.result(&board, |ui| {
        ui.print(line(match &board.remote {
            Some(remote) if board.shared => format!(
                "The board has {}, and is shared through {remote}.",
                count(board.cards, "card")
            ),
            Some(remote) => format!(
                "The board has {}, and stays here until `git board sync` shares it with {remote}.",
                count(board.cards, "card")
            ),
            None => format!("The board has {}.", count(board.cards, "card")),
        }));
        ui.print(line(match &board.trunk {
            Some(trunk) => format!("Work is done when it lands on {trunk}."),
            None => "No branch is clearly the trunk: name it with `git board init --trunk BRANCH`."
                .into(),
        }));
        hooks::print(ui, &board.hooks);
        if let Some(command) = board.suggested_gate {
            ui.print(line("For `git board done` to demand passing tests, commit this to the trunk as .board.toml:"));
            ui.print_all(["    [gates.test]".to_owned(), format!("    run = \"{command}\"")].map(line));
        }
    });
    Ok(())
}

pub fn uninstall(ui: &mut Ui) -> Result<()> {
    let removed = ui.with_stored(setup::uninstall)?;
    ui.result(&removed, |ui| {
        let (refs, settings) =
            (count(removed.refs, "helper ref"), count(removed.settings, "setting"));
        ui.print(line(format!(
            "Removed {refs}, {settings} and the local files. The board stays under refs/board/."
        )));
        hooks::print_removal(ui, &removed.hooks);
    });
    Ok(())
}
