use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::FlagKind;
use crate::model::text::count;
use crate::observe::{Depth, Report};
use crate::ops::{self, audit::Audited};
use crate::render;
use crate::render::line::line;

/// Flags beyond this are counted and not listed.
const SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Fetch the trunk and the board first
    #[arg(long)]
    fetch: bool,
    /// Ask gh or glab for the checks, reviews and merges of pull requests
    #[arg(long)]
    forge: bool,
}

pub fn audit(args: Args, ui: &mut Ui) -> Result<()> {
    run(&args, Depth::Asked, ui, |report| report.moved.is_empty().then(|| "Nothing new".into()))
}

pub fn verify(args: Args, ui: &mut Ui) -> Result<()> {
    run(&args, Depth::Verify, ui, |report| {
        Some(format!("Verified {}", count(report.verified, "confirmation")))
    })
}

/// `all_clear` words the last line, for when nothing is flagged.
fn run(
    args: &Args,
    depth: Depth,
    ui: &mut Ui,
    all_clear: impl Fn(&Report) -> Option<String>,
) -> Result<()> {
    let Audited { report, trunk, policy_problem } =
        ui.with_stored(|board| ops::audit::audit(board, depth, args.fetch, args.forge))?;
    let has = |kind| report.flags.iter().any(|flag| flag.kind == kind);
    ui.exit_with(if has(FlagKind::Disputed) {
        1
    } else if has(FlagKind::CannotTell) || has(FlagKind::Unrecorded) || policy_problem.is_some() {
        3
    } else {
        0
    });
    ui.result(&report, |ui| {
        ui.print_all(report.moved.iter().map(render::moved));
        ui.print_all(report.flags.iter().take(SHOWN).map(render::flagged));
        if report.flags.len() > SHOWN {
            ui.print(line(format!("and {} more, which --json lists", report.flags.len() - SHOWN)));
        }
        if report.flags.is_empty()
            && policy_problem.is_none()
            && let Some(text) = all_clear(&report)
        {
            ui.print(line(format!("{text} on {}.", trunk.name())));
        }
    });
    ui.remark_all(policy_problem.iter().flat_map(render::unreadable_policy));
    Ok(())
}
