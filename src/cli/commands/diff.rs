use crate::cli::programs;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops::diff::{Diff, Options, diff};
use crate::render::diff::{exact, heading, shown};
use crate::render::line::{Line, line};

#[derive(clap::Args)]
pub struct Args {
    /// The card [default: the one claimed here]
    id: Option<String>,
    /// Only what has changed since the last review, leaving out what a rebase brought
    #[arg(long)]
    since_review: bool,
    /// Of a card that is delivered in several pieces, the Nth [default: the present one]
    #[arg(long, value_name = "N")]
    delivery: Option<usize>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let Args { id, since_review, delivery } = args;
    let options = Options { since_review, delivery, patience: None };
    let is_for_person = !ui.is_json() && programs::is_read_by_person();
    let (diff, pager) = ui.with_files(|board| {
        let pager = if is_for_person { board.pager() } else { None };
        Ok((diff(board, id.as_deref(), options)?, pager))
    })?;
    if !is_for_person {
        ui.result(&diff, |ui| {
            ui.print_all(heading(&diff));
            ui.print_all(untested(&diff));
            ui.print_bytes(&exact(&diff));
        });
        return Ok(());
    }
    let colour = ui.has_colour();
    let heading: String = heading(&diff).iter().map(|line| line.render(colour) + "\n").collect();
    let text = heading + &shown(&diff, colour);
    match pager {
        Some(pager) => programs::page(&pager, text.as_bytes())?,
        None => ui.print_bytes(text.as_bytes()),
    }
    Ok(())
}

/// A patch that is to apply can have no marks, so the lines are named before it.
fn untested(diff: &Diff) -> Vec<Line> {
    let mut named = Vec::new();
    for file in &diff.files {
        let lines = file.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.untested);
        let numbers = lines.filter_map(|line| line.new);
        named.extend(numbers.map(|number| line(format!("No test ran {}:{number}", file.path))));
    }
    named
}
