use crate::agent::{Name, next_steps, setup};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// Cursor also reads claude's settings
    agent: Name,
    /// Put the hooks in your own settings, where claude and gemini find them from any subfolder
    #[arg(long)]
    user: bool,
    /// Take them out again, and leave every other setting
    #[arg(long)]
    remove: bool,
}

pub fn run(Args { agent, user, remove }: Args, ui: &mut Ui) -> Result<()> {
    let files = setup(agent, user, remove)?;
    ui.result(&serde_json::json!({"agent": agent, "files": files}), |ui| {
        for file in &files {
            let verb = match (file.changed, remove) {
                (true, false) => "Added git board to",
                (true, true) => "Removed git board from",
                (false, false) => "git board is already in",
                (false, true) => "git board is not in",
            };
            if file.changed || !file.kept {
                ui.print(line(format!("{verb} {}", file.path)));
            }
            if file.kept {
                let why = "runs git board, but is not as `setup` writes it";
                ui.print(line(format!("Left an entry in {} that {why}", file.path)));
            }
        }
        if !remove && !user && files.iter().any(|file| file.changed) {
            ui.remark(line("Commit this, so that new worktrees have it."));
            next_steps(agent).lines().for_each(|step| ui.remark(line(step)));
        }
    });
    Ok(())
}
