use crate::cli::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::guard::{Answer, explain};
use crate::model::text::count;
use crate::ops::drift::{CheckReport, CheckRequest, check};
use crate::render::line::line;

#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 for a finding in `ask` or `block` mode, 3 if a check cannot tell, and otherwise 0."
)]
pub struct Args {
    /// A card, or a range of commits [default: the work of the card held here]
    #[arg(value_name = "ID|A..B")]
    what: Option<String>,
    /// The card whose rules apply to the range [default: the one held here, if any]
    #[arg(long, value_name = "ID")]
    card: Option<String>,
    /// Also ask the configured judge whether the change does what the card asks
    #[arg(long)]
    judge: bool,
    /// Exit 1 for warnings too
    #[arg(long)]
    strict: bool,
}

fn summary(report: &CheckReport) -> String {
    let stopping = report.findings.iter().filter(|finding| finding.stops()).count();
    let clean = report.checks.iter().filter(|standing| standing.answer == Answer::Clean);
    let clean: Vec<_> = clean.map(|standing| standing.check.as_str()).collect();
    let mut text = format!(
        "{} in {}",
        count(report.findings.len(), "finding"),
        count(report.files, "changed file")
    );
    for (number, what) in [(stopping, "blocking"), (report.waived.len(), "waived")] {
        text.extend((number > 0).then(|| format!(", {number} {what}")));
    }
    text.extend((!clean.is_empty()).then(|| format!(". Clean: {}", clean.join(", "))));
    text + "."
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let range = args.what.as_deref().filter(|what| what.contains(".."));
    let named = args.what.as_deref().filter(|_| range.is_none());
    if named.is_some() && args.card.is_some() {
        return Err(Error::new(Code::Usage, "with --card, the argument is a range")
            .hint("git board check A..B --card ID"));
    }
    let request = CheckRequest { id: named.or(args.card.as_deref()), range, judge: args.judge };
    let report = ui.with_board(|board| check(board, request))?;
    if report.findings.iter().any(|finding| args.strict || finding.stops()) {
        ui.exit_with(1);
    } else if report.doubts().next().is_some() {
        ui.exit_with(3);
    }
    ui.result(&report, |ui| {
        for text in explain(&report.findings) {
            ui.print(if text.starts_with(' ') { line("").dim(text) } else { line(text) });
        }
        for (standing, reason) in report.doubts() {
            ui.print(line(format!("{}: cannot tell: {reason}", standing.check)));
        }
        let card = report.card.as_ref().map(|card| line("").id(&card.id).text(": "));
        ui.print(card.unwrap_or_default().text(summary(&report)));
    });
    Ok(())
}
