use crate::cli::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::guard::{CheckAnswer, Explanation};
use crate::model::text::count;
use crate::ops::drift::{CheckReport, CheckRequest, check};
use crate::render::line::line;

#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 for a finding in `ask` or `block` mode, 3 if a check cannot tell, and \
                  otherwise 0."
)]
pub struct Args {
    /// A card, or a range of commits [default: the work of the card claimed here]
    #[arg(value_name = "ID|A..B")]
    what: Option<String>,
    /// The card whose rules apply to the range [default: the one claimed here, if any]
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
    let clean = report.checks.iter().filter(|result| result.answer == CheckAnswer::Clean);
    let clean: Vec<_> = clean.map(|result| result.check.as_str()).collect();
    let mut text = format!(
        "{} in {}",
        count(report.findings.len(), "finding"),
        count(report.files, "changed file")
    );
    if stopping > 0 {
        text += &format!(", {stopping} blocking");
    }
    if !report.waived.is_empty() {
        text += &format!(", {} waived", report.waived.len());
    }
    if !clean.is_empty() {
        text += &format!(". Clean: {}", clean.join(", "));
    }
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
        for Explanation { findings, advice } in Explanation::all(&report.findings) {
            ui.print_all(findings.iter().map(line));
            ui.print_all(advice.map(|text| line("").dim(text)));
        }
        for (result, reason) in report.doubts() {
            ui.print(line(format!("{}: cannot tell: {reason}", result.check)));
        }
        let card = report.card.as_ref().map(|card| line("").id(&card.id).text(": "));
        ui.print(card.unwrap_or_default().text(summary(&report)));
    });
    Ok(())
}
