use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops::worktree::{self, PrunedBranch, PrunedWorktree};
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
    let pruned = ui.with_board(|board| worktree::prune(board, args.dry_run))?;
    let describe = |what: String, kept: &Option<String>| match kept {
        Some(reason) => line(format!("Kept {what}: {reason}")),
        None if args.dry_run => line(format!("Would remove {what}")),
        None => line(format!("Removed {what}")),
    };
    ui.result(&pruned, |ui| {
        for PrunedWorktree { path, kept } in &pruned.worktrees {
            ui.print(describe(path.to_string(), kept));
        }
        for PrunedBranch { remote, branch, kept } in &pruned.branches {
            ui.print(describe(format!("{branch} on {remote}"), kept));
        }
    });
    if pruned.worktrees.is_empty() && pruned.branches.is_empty() {
        ui.remark(line("No finished card has a worktree."));
    }
    Ok(())
}
