use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops::worktree::{self, Pruned};
use crate::render::line::line;

#[derive(clap::Args)]
pub struct AlignArgs {
    /// What to move up to [default: the trunk]
    base: Option<String>,
}

pub fn align(args: AlignArgs, ui: &mut Ui) -> Result<()> {
    let aligned = ui.with_board(|board| worktree::align(board, args.base.as_deref()))?;
    let verb = if aligned.moved { "Moved up to" } else { "Already has all of" };
    ui.result(&aligned, |ui| {
        ui.print(line(format!("{verb} {}, at ", aligned.base)).id(aligned.head.short()))
    });
    Ok(())
}

#[derive(clap::Args)]
pub struct PruneArgs {
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn prune(args: PruneArgs, ui: &mut Ui) -> Result<()> {
    let worktrees = ui.with_board(|board| worktree::prune(board, args.dry_run))?;
    let describe = |Pruned { path, kept }: &Pruned| match kept {
        Some(reason) => line(format!("Kept {path}: {reason}")),
        None if args.dry_run => line(format!("Would remove {path}")),
        None => line(format!("Removed {path}")),
    };
    #[derive(serde::Serialize)]
    struct All<'a> {
        worktrees: &'a [Pruned],
    }
    ui.result(&All { worktrees: &worktrees }, |ui| ui.print_all(worktrees.iter().map(describe)));
    if worktrees.is_empty() {
        ui.remark(line("No finished card has a worktree."));
    }
    Ok(())
}
