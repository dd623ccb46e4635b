use crate::cli::ui::Ui;
use crate::error::Result;
use crate::guard::CheckFinding;
use crate::model::Stage;
use crate::model::text::{count, fence, markdown, one_line};
use crate::ops::drift::Untested;
use crate::ops::report::{Change, Report, report};
use crate::ops::run::Recorded;
use crate::render::line::line;
use crate::render::{event, proof};
use crate::store::Record;

#[derive(clap::Args)]
pub struct Args {
    /// The card [default: the one claimed here]
    pub id: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let report = ui.with_files(|board| report(board, args.id.as_deref()))?;
    ui.result(&report, |ui| ui.print_all(document(&report).into_iter().map(line)));
    Ok(())
}

/// Text as it was written, in a fence so that a forge does not act on mentions or markup in it.
fn fenced(text: &str) -> Vec<String> {
    if text.is_empty() {
        return Vec::new();
    }
    let fence = fence(text);
    let rows = text.lines().map(|row| row.replace('\t', "    "));
    [format!("{fence}text")].into_iter().chain(rows).chain([fence]).collect()
}

/// Where the change is, the command that shows it, and its size.
fn outline(Change { branch, base, head, diffstat, .. }: &Change) -> Vec<String> {
    let place = branch.as_ref().map_or(String::new(), |name| format!("On {}: ", markdown(name)));
    let command = match base {
        Some(base) => format!("git diff {}..{}", base.short(), head.short()),
        None => format!("git log -p {}", head.short()),
    };
    let unfetched = "This clone lacks the commits; `git fetch` brings them once they are pushed.";
    let size = diffstat.as_deref().map_or_else(|| vec![unfetched.into()], fenced);
    [format!("{place}`{command}`"), String::new()].into_iter().chain(size).collect()
}

fn untested_lines(untested: &Untested) -> Vec<String> {
    const MOST: usize = 200;
    let total: usize = untested.files.iter().map(|file| file.lines.count()).sum();
    let places = untested.files.iter().flat_map(|file| {
        file.lines.iter().map(|line| format!("{}:{line}\n", one_line(&file.path.to_string())))
    });
    let mut lines = fenced(&places.take(MOST).collect::<String>());
    if total > MOST {
        lines.push(format!("And {} more, which `git board report --json` lists.", total - MOST));
    }
    lines.extend(untested.doubt.iter().map(|why| format!("Cannot tell: {}", markdown(why))));
    if untested.applies && untested.files.is_empty() && lines.is_empty() {
        lines.push("None.".into());
    }
    lines
}

/// A list item in which `text` is not read as markup.
fn list_item(text: &str) -> String {
    format!("- {}", markdown(text))
}

fn event_item(record: &Record) -> String {
    let actor = &record.event.actor;
    match event::describe(record) {
        (what, Some(text)) => list_item(&format!("{actor} {what}: {text}")),
        (what, None) => list_item(&format!("{actor} {what}")),
    }
}

fn evidence_table(runs: &[Recorded]) -> Vec<String> {
    if runs.is_empty() {
        return vec!["Nothing was run on this work.".into()];
    }
    let header = ["| Run | Result | Detail | Tree |", "|---|---|---|---|"].map(String::from);
    header.into_iter().chain(runs.iter().map(evidence_row)).collect()
}

fn evidence_row(recorded: &Recorded) -> String {
    let run = &recorded.evidence;
    let name =
        format!("{}{}", run.name(), if run.stage == Stage::Base { " fails first" } else { "" });
    let result = match (run.passed, recorded.flaky) {
        (true, false) => "passed",
        (true, true) => "flaky",
        (false, _) => "**failed**",
    };
    let summary = markdown(&proof::summary(recorded));
    format!("| {} | {result} | {summary} | {} |", markdown(&name), run.tree.short())
}

/// The report as one text.
pub(super) fn markdown_of(report: &Report) -> String {
    document(report).join("\n")
}

fn document(Report { card, change, assessment, reviews, overrides }: &Report) -> Vec<String> {
    let submitted = card.submission().map_or(String::new(), |s| {
        format!(": {} at {}", count(s.commits, "commit"), s.head.short())
    });
    let mut lines = vec![
        format!("## {}", markdown(&card.title)),
        String::new(),
        format!("Card `{}` is {}{submitted}.", card.id, markdown(&card.state_in_words())),
    ];
    let mut section = |title: &str, body: Vec<String>| {
        if !body.is_empty() {
            lines.extend(
                [String::new(), format!("### {title}"), String::new()].into_iter().chain(body),
            );
        }
    };
    let or = |body: Vec<String>, nothing: &str| {
        if body.is_empty() { vec![nothing.to_owned()] } else { body }
    };
    section("Goal", fenced(&card.body));
    let criteria = assessment
        .criteria
        .iter()
        .map(|criterion| format!("- {} {}", proof::tick(criterion), markdown(&criterion.text)));
    section("Criteria", criteria.collect());
    section("Change", change.iter().flat_map(outline).collect());
    let findings = change.iter().flat_map(|change| &change.findings);
    let finding = |found: &CheckFinding| format!("- {}: {}", found.check, markdown(&found.what));
    section("Open findings", findings.map(finding).collect());
    let untested = change.iter().flat_map(|change| untested_lines(&change.untested));
    section("Changed lines that no test ran", untested.collect());
    section("Evidence", evidence_table(&assessment.evidence));
    let cautions = proof::cautions(card, assessment);
    section("Take note", cautions.iter().map(|caution| list_item(caution)).collect());
    section("Review", or(reviews.iter().map(event_item).collect(), "Nobody has reviewed it."));
    section("Overrides", or(overrides.iter().map(event_item).collect(), "None."));
    lines
}
