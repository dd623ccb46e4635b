use super::list::empty_message;
use super::{CardJson, report};
use crate::cli::args;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::rules::verdict::Ruling;
use crate::model::summary::Summary;
use crate::model::{CurrentCard, Sha, Time};
use crate::ops;
use crate::render::line::{Line, line};
use crate::render::{self, proof, table};
use crate::store::CardList;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("decision").requires("id"))]
#[command(
    after_help = "With neither --pass nor --fail, prints what there is to review. With no card, lists the cards that wait for a review."
)]
#[command(mut_arg("limit", |arg| arg.conflicts_with("id")))]
pub struct Args {
    /// The card
    id: Option<String>,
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
    #[command(flatten)]
    limit: args::Limit,
}

/// A card that waits for a review.
#[derive(serde::Serialize)]
struct Waiting {
    #[serde(flatten)]
    card: Summary,
    head: Sha,
    submitted: Time,
    /// An earlier change of the card has been reviewed.
    again: bool,
}

fn list(limit: Option<usize>, ui: &mut Ui) -> Result<()> {
    let (page, now, if_empty) = ui.with_board(|board| {
        let if_empty = empty_message(board, "Nothing waits for a review.");
        Ok((ops::inbox::reviews(board, limit)?, board.now(), if_empty))
    })?;
    let waiting = |card: &CurrentCard| {
        let submission = card.submission()?;
        let (head, submitted) = (submission.head.clone(), submission.at);
        Some(Waiting { card: card.into(), head, submitted, again: !card.reviews.is_empty() })
    };
    let page =
        CardList { cards: page.cards.iter().filter_map(waiting).collect(), total: page.total };
    let row = |waiting: &Waiting| {
        let mut row = table::summary_row(&waiting.card);
        let again = if waiting.again { ", again" } else { "" };
        let when = Line::default().dim(render::ago(waiting.submitted, now) + again);
        row.insert(row.len() - 1, when);
        row
    };
    ui.result(&page, |ui| {
        ui.print_all(table::table(page.cards.iter().map(row).collect(), ui.width()));
        ui.print_all(table::cut_notice(page.cards.len(), page.total, "cards"));
    });
    if page.total == 0 {
        ui.remark_all(if_empty);
    }
    Ok(())
}

pub fn review(args: Args, ui: &mut Ui) -> Result<()> {
    let Some(id) = args.id else { return list(args.limit.get(), ui) };
    if !args.pass && !args.fail {
        return report::run(report::Args { id: Some(id) }, ui);
    }
    let comment = args.comment.or(args.reason);
    let comment = comment.map(|comment| args::or_stdin("comment", &comment)).transpose()?;
    let head = args.head.as_deref();
    let (assessment, card) = ui.with_files(|board| {
        let card = ops::review::review(board, &id, args.pass, comment.as_deref(), head)?;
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
