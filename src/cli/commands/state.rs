use crate::cli::args::Reasoned;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops::state;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    reasoned: Reasoned,
}

#[derive(clap::Args)]
pub struct Forceable {
    #[command(flatten)]
    reasoned: Reasoned,
    /// Take the card even from another worktree
    #[arg(long)]
    force: bool,
}

pub fn hold(args: Forceable, ui: &mut Ui) -> Result<()> {
    let (id, reason) = args.reasoned.required()?;
    let card = ui.with_board(|board| state::hold(board, id.as_deref(), &reason, args.force))?;
    super::changed(ui, "Held", &card)
}

pub fn release(args: Forceable, ui: &mut Ui) -> Result<()> {
    let (id, reason) = args.reasoned.optional()?;
    let card =
        ui.with_board(|board| state::release(board, id.as_deref(), reason.as_deref(), args.force))?;
    super::changed(ui, "Released", &card)
}

pub fn drop(args: Args, ui: &mut Ui) -> Result<()> {
    let (id, reason) = args.reasoned.required()?;
    let card = ui.with_board(|board| state::drop(board, id.as_deref(), &reason))?;
    super::changed(ui, "Dropped", &card)
}

pub fn reopen(args: Args, ui: &mut Ui) -> Result<()> {
    let (id, reason) = args.reasoned.optional()?;
    let card = ui.with_board(|board| state::reopen(board, id.as_deref(), reason.as_deref()))?;
    super::changed(ui, "Reopened", &card)
}
