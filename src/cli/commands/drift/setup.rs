use crate::cli::ui::Ui;
use crate::error::Result;
use crate::hooks::settings::Agent;
use crate::ops::agents::setup;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// claude (which Cursor also reads), codex or gemini
    agent: Agent,
    /// Take them out again, and leave every other setting
    #[arg(long)]
    remove: bool,
}

pub fn run(Args { agent, remove }: Args, ui: &mut Ui) -> Result<()> {
    let files = setup(agent, remove)?;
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
        if !remove && files.iter().any(|file| file.changed) {
            let step = match agent {
                Agent::Claude => "Claude Code will ask you to approve the MCP server.",
                Agent::Codex => "Codex skips the hooks until you trust them with /hooks.",
                Agent::Gemini => "Gemini CLI runs the hooks only in a trusted folder.",
            };
            ui.remark(line(format!("Commit this, so that new worktrees have it. {step}")));
        }
    });
    Ok(())
}
