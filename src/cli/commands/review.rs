use super::{CardJson, report};
use crate::cli::args;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::CurrentCard;
use crate::model::rules::verdict::Ruling;
use crate::ops;
use crate::render::line::{Line, line};
use crate::render::{self, proof};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("decision"))]
#[command(after_help = "With neither --pass nor --fail, prints what there is to review.")]
pub struct Args {
    /// The card
    id: String,
    /// What you found; `-` reads standard input
    #[arg(requires = "decision", allow_hyphen_values = true, value_parser = args::text)]
    comment: Option<String>,
    /// The comment, as an option
    #[arg(
        long,
        value_name = "TEXT",
        requires = "decision",
        conflicts_with = "comment",
        allow_hyphen_values = true
    )]
    reason: Option<String>,
    /// Approve the submitted change
    #[arg(long, group = "decision")]
    pass: bool,
    /// Reject the submitted change
    #[arg(long, group = "decision")]
    fail: bool,
    /// The head that you read; refuse if another has been submitted since
    #[arg(long, value_name = "REV", requires = "decision")]
    head: Option<String>,
}

pub fn review(args: Args, ui: &mut Ui) -> Result<()> {
    if !args.pass && !args.fail {
        return report::run(report::Args { id: Some(args.id) }, ui);
    }
    let comment = args.comment.or(args.reason);
    let comment = comment.map(|comment| args::or_stdin("comment", &comment)).transpose()?;
    let head = args.head.as_deref();
    let (assessment, card) = ui.with_files(|board| {
        let card = ops::review::review(board, &args.id, args.pass, comment.as_deref(), head)?;
        Ok((ops::report::assess(board, &card)?, card))
    })?;
    let card = &card;
    ui.result(&CardJson { card }, |ui| {
        let head = card.submission().map_or("", |submission| submission.head.short());
        let verb = if args.pass { "Passed" } else { "Failed" };
        ui.print(render::did(verb, card).text(" at ").id(head));
        ui.print_all(proof::cautions(card, &assessment).into_iter().map(line));
    });
    Ok(())
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: PASS 0, PASS-pending-gate 10, FAIL 11, NONE 12, GATE-FAIL 13, \
                  GATE-CONFLICT 14, WAIT-PARENT 15, MAIN-RED 16."
)]
pub struct VerdictArgs {
    /// The card [default: the one claimed here]
    id: Option<String>,
}

#[derive(serde::Serialize)]
struct Verdict<'a> {
    #[serde(flatten)]
    ruling: &'a Ruling,
    card: &'a CurrentCard,
}

pub fn verdict(args: VerdictArgs, ui: &mut Ui) -> Result<()> {
    let judged = ui.with_files(|board| ops::verdict::verdict(board, args.id.as_deref()))?;
    let ruling = &judged.ruling;
    ui.exit_with(ruling.verdict.exit_code());
    ui.result(&Verdict { ruling, card: &judged.card }, |ui| {
        ui.print(Line::default().bold(ruling.verdict).text(format!(" {}", ruling.reason)))
    });
    Ok(())
}
