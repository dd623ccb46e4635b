use crate::cli::ui::Ui;
use crate::error::Result;
use crate::hooks::Installation;
use crate::ops::setup;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand, PartialEq)]
enum Action {
    /// Install the hooks beside any that exist
    Install,
    /// Say which hooks git can reach (the default)
    Status,
    /// Remove the hooks, and leave the others as they were
    Uninstall,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let status = ui.with_stored(|board| match args.action {
        Some(Action::Install) => setup::install_hooks(board),
        Some(Action::Uninstall) => setup::uninstall_hooks(board),
        Some(Action::Status) | None => setup::hook_status(board),
    })?;
    ui.result(&status, |ui| {
        if args.action == Some(Action::Uninstall) {
            print_removal(ui, &status)
        } else {
            print(ui, &status)
        }
    });
    Ok(())
}

fn names(status: &Installation, installed: bool) -> String {
    let hooks = status.hooks.iter().filter(|hook| hook.installed == installed);
    hooks.map(|hook| hook.name.as_str()).collect::<Vec<_>>().join(", ")
}

pub fn print(ui: &mut Ui, status: &Installation) {
    let dir = &status.dir;
    if status.hooks.iter().all(|hook| hook.in_config) {
        ui.print(line("Hooks are installed in this repository's git config."));
    } else if status.is_complete() {
        let shared = if status.global { ", which other repositories may use too" } else { "" };
        let is_mixed = status.hooks.iter().any(|hook| hook.in_config);
        let config = if is_mixed { "this repository's git config and " } else { "" };
        ui.print(line(format!("Hooks are installed in {config}{dir}{shared}.")));
    } else {
        let missing = names(status, false);
        ui.print(line(format!(
            "Hooks are not installed in {dir}: {missing}. Without them, the next command confirms \
             what landed."
        )));
    }
    let additions: Vec<_> = status.hooks.iter().filter_map(|hook| hook.add.as_ref()).collect();
    if !additions.is_empty() {
        ui.print(line(
            "That folder is managed by the project. For hooks that last, add these lines to its \
             files:",
        ));
    }
    for addition in additions {
        ui.print(line(format!("{}:", addition.file)));
        ui.print(line(format!("    {}", addition.line)));
    }
}

pub fn print_removal(ui: &mut Ui, status: &Installation) {
    let left = names(status, true);
    if left.is_empty() {
        ui.print(line("The hooks are removed."));
    } else {
        ui.print(line(format!(
            "The project's own files still call these hooks, until you remove the line: {left}."
        )));
    }
}
