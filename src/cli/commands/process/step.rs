use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::some_of;
use crate::ops::step::{self, StepStatus};
use crate::render;
use crate::render::line::{Line, line};

#[derive(clap::Args)]
pub struct Args {
    /// The card [default: the one claimed here]
    id: Option<String>,
    #[command(subcommand)]
    movement: Option<Move>,
}

#[derive(clap::Subcommand)]
enum Move {
    /// Go on to the next step, if this one's exit holds
    Next {
        /// The card [default: the one claimed here]
        id: Option<String>,
        /// Go on although it does not hold; this is recorded and counted
        #[arg(long, value_name = "REASON")]
        force: Option<String>,
    },
    /// Return to an earlier step
    Back {
        /// The card [default: the one claimed here]
        id: Option<String>,
        /// The step [default: the one before]
        #[arg(long, value_name = "STEP")]
        to: Option<String>,
    },
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let status = ui.with_board(|board| match &args.movement {
        None => step::status(board, args.id.as_deref()),
        Some(Move::Next { id, force }) => step::next(
            board,
            id.as_deref().or(args.id.as_deref()),
            force.as_deref(),
            Ui::echo(false),
        ),
        Some(Move::Back { id, to }) => {
            step::back(board, id.as_deref().or(args.id.as_deref()), to.as_deref())
        }
    })?;
    ui.result(&status, |ui| print(ui, &status, args.movement.is_some()));
    Ok(())
}

/// Knowledge is printed on arriving at its step, and only named after that.
fn print(ui: &mut Ui, status: &StepStatus, has_arrived: bool) {
    let StepStatus { card, workflow, steps, step, goal, role, writes, knowledge, missing, .. } =
        status;
    ui.print(render::named(card));
    let mut overview = line(format!("Workflow {workflow}: "));
    for (n, name) in steps.iter().enumerate() {
        overview = overview.dim(if n > 0 { " > " } else { "" });
        let is_current = Some(name) == step.as_ref();
        overview =
            if is_current { overview.bold(format!("[{name}]")) } else { overview.text(name) };
    }
    ui.print(overview);
    ui.print_all(goal.iter().map(|goal| line(format!("Goal: {goal}"))));
    if let (Some(role), Some(writes)) = (role, writes) {
        let writes = if writes.is_empty() { "nothing".into() } else { writes.join(", ") };
        ui.print(line(format!("Role: {role}, who may write {writes}")));
    }
    if has_arrived {
        for file in knowledge {
            ui.print(Line::default().bold(format!("From {}:", file.path)));
            ui.print_all(file.text.lines().map(|text| line("  ").text(text)));
        }
    } else if !knowledge.is_empty() {
        ui.print(line(format!("Read: {}", some_of(knowledge.iter().map(|file| &file.path)))));
    }
    ui.print_all(missing.iter().map(|missing| line(format!("Missing: {}", missing.text))));
    let next = match step {
        _ if !status.claimed_here => return,
        None => "Every step is finished; `git board done` submits the card.",
        Some(_) if missing.is_empty() => "`git board step next` moves on.",
        Some(_) if missing.iter().all(|missing| missing.gate.is_some()) => {
            "`git board step next` runs the gates and moves on."
        }
        Some(_) => return,
    };
    ui.print(line(next));
}
