use crate::cli::line::line;
use crate::cli::render::{event, proof};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::Stage;
use crate::model::text::count;
use crate::ops::report::{Report, report};
use crate::store::Record;

#[derive(clap::Args)]
pub struct Args {
    /// The card [default: the one held here]
    pub id: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let report = ui.with_board(|board| report(board, args.id.as_deref()))?;
    ui.result(&report, |ui| ui.print_all(markdown(&report).into_iter().map(line)));
    Ok(())
}

/// Board text on one line, in which a forge finds no markup, mention, issue or link.
pub(super) fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' => {
                escaped.extend(['\\', c])
            }
            '@' | '#' => escaped.extend(['\\', c, '\u{200b}']),
            c => escaped.push(c),
        }
    }
    ["://", "GH-"].iter().fold(escaped, |text, sign| text.replace(sign, &format!("{sign}\u{200b}")))
}

fn said(record: &Record) -> String {
    let (what, text) = event::describe(record);
    format!(
        "- {}",
        plain(&format!(
            "{} {what}{}",
            record.event.actor,
            text.map_or(String::new(), |text| format!(": {text}"))
        ))
    )
}

fn markdown(Report { card, assessment, reviews, overrides }: &Report) -> Vec<String> {
    let submitted = card.submission.as_ref().map_or(String::new(), |s| {
        format!(": {} at {}", count(s.commits, "commit"), s.head.short())
    });
    let mut lines = vec![
        format!("## {}", plain(&card.title)),
        String::new(),
        format!("Card `{}` is {}{submitted}.", card.id, plain(&card.standing())),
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
    section("Goal", card.body.lines().map(|text| format!("> {}", plain(text))).collect());
    section(
        "Criteria",
        assessment
            .criteria
            .iter()
            .map(|criterion| format!("- {} {}", proof::tick(criterion), plain(&criterion.text)))
            .collect(),
    );
    let rows = assessment.evidence.iter().map(|run| &run.evidence).map(|run| {
        let name =
            format!("{}{}", run.name(), if run.stage == Stage::Base { " fails first" } else { "" });
        let result = if run.passed { "passed" } else { "**failed**" };
        format!(
            "| {} | {result} | {} | {} |",
            plain(&name),
            plain(&run.summary()),
            run.tree.short()
        )
    });
    let header = ["| Run | Result | Detail | Tree |", "|---|---|---|---|"].map(String::from);
    let table = if assessment.evidence.is_empty() {
        Vec::new()
    } else {
        header.into_iter().chain(rows).collect()
    };
    section("Evidence", or(table, "Nothing was run on this work."));
    section(
        "Take note",
        proof::cautions(card, assessment)
            .iter()
            .map(|caution| format!("- {}", plain(caution)))
            .collect(),
    );
    section("Review", or(reviews.iter().map(said).collect(), "Nobody has reviewed it."));
    section("Overrides", or(overrides.iter().map(said).collect(), "None."));
    lines
}
