use camino::Utf8PathBuf;

use crate::cli::ui::Ui;
use crate::error::Result;
use crate::exchange::ImportFormat;
use crate::model::text::{count, some_of};
use crate::ops::exchange::{ImportSource, Imported, Options, import};
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// A file, a folder or a repository; - reads stdin
    #[arg(required_unless_present = "github")]
    path: Option<Utf8PathBuf>,
    /// Read a repository's issues through gh instead
    #[arg(long, value_name = "OWNER/REPO", conflicts_with_all = ["path", "format"])]
    github: Option<String>,
    /// With --github, read every issue, and not only those that have changed
    #[arg(long, conflicts_with = "path")]
    full: bool,
    /// One of beads, backlog, task-master, git-bug, github, gitlab and export [default: recognised]
    #[arg(long)]
    format: Option<ImportFormat>,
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
    /// Import confidential items too, for all who can read the board's remote
    #[arg(long)]
    confidential: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let Args { path, github, full, format, name, same_project, dry_run, skip_broken, confidential } =
        args;
    let path = path.unwrap_or_default();
    let options = Options { name, same_project, dry_run, skip_broken, confidential, full };
    let source = github.as_deref().map_or(ImportSource::Path(&path, format), ImportSource::GitHub);
    let imported = ui.with_stored(|board| {
        if !dry_run {
            board.catch_up();
        }
        import(board, &source, &options)
    })?;
    ui.result(&imported, |ui| {
        const SHOWN: usize = 20;
        for broken in imported.counts.broken.iter().take(SHOWN) {
            ui.remark(line(format!("Skipped {}: {}", broken.place, broken.problem)));
        }
        ui.print_all(summary(&imported).into_iter().map(line));
    });
    Ok(())
}

fn summary(imported: &Imported) -> Vec<String> {
    let Imported { format, dry_run, counts, skipped, confidential, since } = imported;
    let verb = if *dry_run { "Would import" } else { "Imported" };
    let cards = count(counts.added, "new card");
    let notes = count(counts.notes, "note");
    let mut lines = vec![match format {
        ImportFormat::Export => {
            format!("{verb} {} and {cards} from the export.", count(counts.events, "new event"))
        }
        _ => format!(
            "{verb} {cards} and {notes} from {format}; {} updated, {} unchanged.",
            counts.updated, counts.unchanged
        ),
    }];
    if let Some(since) = since {
        lines.push(format!("Read what has changed since {since}: `--full` reads every issue."));
    }
    if *skipped > 0 {
        lines
            .push(format!("Left out {}: deleted there, or not a task.", count(*skipped, "record")));
    }
    if *confidential > 0 {
        let records = count(*confidential, "confidential record");
        lines.push(format!(
            "Left out {records}: `--confidential` imports them, for all who can read the board."
        ));
    }
    if !counts.broken.is_empty() {
        let records = count(counts.broken.len(), "broken record");
        lines.push(format!("Left out {records}: `--json` lists them."));
    }
    if counts.unlinked > 0 {
        let links = count(counts.unlinked, "link");
        lines.push(format!(
            "Could not follow {links}: each card has its own under `extra.unlinked`."
        ));
    }
    if !counts.kept.is_empty() {
        let kept =
            some_of(counts.kept.iter().map(|kept| format!("the {} of {}", kept.field, kept.card)));
        lines.push(format!("Changed on both sides, and left as the board has it: {kept}."));
    }
    lines
}
