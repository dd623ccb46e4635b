use crate::cli::args::{IdAndReason, or_stdin};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::State;
use crate::model::rules::readiness;
use crate::ops::state;
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    id_and_reason: IdAndReason,
}

#[derive(clap::Args)]
pub struct ForceableArgs {
    #[command(flatten)]
    id_and_reason: IdAndReason,
    /// Take the card even from another worktree
    #[arg(long)]
    force: bool,
}

pub fn hold(args: ForceableArgs, ui: &mut Ui) -> Result<()> {
    let (id, reason) = args.id_and_reason.required()?;
    let card = ui.with_board(|board| state::hold(board, id.as_deref(), &reason, args.force))?;
    super::print_changed(ui, "Held", &card)
}

#[derive(clap::Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    args: ForceableArgs,
    /// Count a failed try, with this error; if the work has landed, that stands instead
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["reason", "second"])]
    error: Option<String>,
}

pub fn release(ReleaseArgs { args, error }: ReleaseArgs, ui: &mut Ui) -> Result<()> {
    let (id, reason) = args.id_and_reason.optional()?;
    let error = error.map(|error| or_stdin("error", &error)).transpose()?;
    let card = ui.with_board(|board| match &error {
        Some(error) => state::fail(board, id.as_deref(), error, args.force),
        None => state::release(board, id.as_deref(), reason.as_deref(), args.force),
    })?;
    ui.result(&super::CardJson { card: &card }, |ui| {
        ui.print(match card.state {
            State::Open if readiness::is_exhausted(&card) => {
                render::did("Released", &card).text(format!(": {}", render::EXHAUSTED))
            }
            State::Open => render::did("Released", &card),
            state => render::did("Kept", &card)
                .text(format!(": its work is on the trunk, so it stays {state}")),
        });
    });
    Ok(())
}

pub fn drop(args: ForceableArgs, ui: &mut Ui) -> Result<()> {
    let (id, reason) = args.id_and_reason.required()?;
    let card = ui.with_board(|board| state::drop(board, id.as_deref(), &reason, args.force))?;
    super::print_changed(ui, "Dropped", &card)
}

pub fn reopen(args: Args, ui: &mut Ui) -> Result<()> {
    let (id, reason) = args.id_and_reason.optional()?;
    let card = ui.with_board(|board| state::reopen(board, id.as_deref(), reason.as_deref()))?;
    super::print_changed(ui, "Reopened", &card)
}
