use std::path::PathBuf;

use crate::cli::ui::Ui;
use crate::error::Result;
use crate::exchange::Format;
use crate::model::text::{count, some_of};
use crate::ops::exchange::{Imported, Options, Origin, import};
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// A file, a folder or a repository; - reads stdin
    #[arg(required_unless_present = "github")]
    path: Option<PathBuf>,
    /// Read a repository's issues through gh instead
    #[arg(long, value_name = "OWNER/REPO", conflicts_with_all = ["path", "format"])]
    github: Option<String>,
    /// One of beads, backlog, git-bug, github, gitlab and export [default: recognised]
    #[arg(long)]
    format: Option<Format>,
    /// Keep this project's ids apart from those of another that was imported
    #[arg(long)]
    name: Option<String>,
    /// Update the cards with these ids, even if most of their titles have changed
    #[arg(long)]
    same_project: bool,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave out broken records, and import the rest
    #[arg(long)]
    skip_broken: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let Args { path, github, format, name, same_project, dry_run, skip_broken } = args;
    let (path, options) =
        (path.unwrap_or_default(), Options { name, same_project, dry_run, skip_broken });
    let origin = github.as_deref().map_or(Origin::Path(&path, format), Origin::GitHub);
    let imported = ui.with_stored(|board| {
        if !dry_run {
            board.catch_up();
        }
        import(board, &origin, &options)
    })?;
    ui.result(&imported, |ui| {
        const SHOWN: usize = 20;
        for broken in imported.tally.broken.iter().take(SHOWN) {
            ui.remark(line(format!("Skipped {}: {}", broken.place, broken.problem)));
        }
        ui.print_all(summary(&imported).into_iter().map(line));
    });
    Ok(())
}

fn summary(Imported { format, dry_run, tally, skipped }: &Imported) -> Vec<String> {
    let verb = if *dry_run { "Would import" } else { "Imported" };
    let (cards, notes) = (count(tally.added, "new card"), count(tally.notes, "note"));
    let mut lines = vec![match format {
        Format::Export => {
            format!("{verb} {} and {cards} from the export.", count(tally.events, "new event"))
        }
        _ => format!(
            "{verb} {cards} and {notes} from {format}; {} updated, {} unchanged.",
            tally.updated, tally.unchanged
        ),
    }];
    let left_out = [
        (*skipped, "Left out", "record", "deleted there, or not a task"),
        (tally.broken.len(), "Left out", "broken record", "`--json` lists them"),
        (
            tally.unlinked,
            "Could not follow",
            "link",
            "each card has its own under `extra.unlinked`",
        ),
    ];
    for (n, verb, noun, why) in left_out.into_iter().filter(|(n, ..)| *n > 0) {
        lines.push(format!("{verb} {}: {why}.", count(n, noun)));
    }
    if !tally.kept.is_empty() {
        let kept =
            some_of(tally.kept.iter().map(|kept| format!("the {} of {}", kept.field, kept.card)));
        lines.push(format!("Changed on both sides, and left as the board has it: {kept}."));
    }
    lines
}
