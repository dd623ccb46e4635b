//! A card's diff and the evidence for it, as lines.

use crate::model::Sha;
use crate::model::diff::{DiffLine, FileDiff, LineKind};
use crate::ops::diff::Diff;
use crate::ops::report::Report;
use crate::render::line::{Colour, Line, Style, line};
use crate::render::proof;
use crate::render::story::indented;
use crate::render::views::{self, diff_heading, file_remarks};

/// The columns of a line's two numbers, its mark and its sign.
const GUTTER: usize = 14;
/// Begins each file's heading, and no other line.
pub const FILE_RULE: &str = "━━ ";

pub fn lines(diff: &Diff) -> Vec<(Line, usize)> {
    let mut lines: Vec<_> = diff_heading(diff).into_iter().map(|line| (line, 0)).collect();
    lines
        .extend(crate::render::diff::delivery(diff, "a digit shows another").map(|line| (line, 0)));
    for file in &diff.files {
        lines.extend([Default::default(), (heading(file), 3)]);
        for hunk in &file.hunks {
            lines.push((line("").styled(Style::of(Colour::Cyan), hunk.header()), 0));
            lines.extend(hunk.lines.iter().map(|each| (numbered(each), GUTTER)));
        }
    }
    lines
}

fn heading(file: &FileDiff) -> Line {
    let counts = format!("  +{} -{}  {}", file.added, file.removed, file_remarks(file));
    line(FILE_RULE).bold(&file.path).dim(counts)
}

fn numbered(diff_line: &DiffLine) -> Line {
    let number = |number: Option<u32>| number.map_or(String::new(), |number| number.to_string());
    let style = match diff_line.kind {
        LineKind::Context => Style::PLAIN,
        LineKind::Added if diff_line.untested => Style::of(Colour::Yellow),
        LineKind::Added => Style::of(Colour::Green),
        LineKind::Removed => Style::of(Colour::Red),
    };
    let text = diff_line.shown().replace('\t', "    ");
    line("")
        .dim(format!("{:>5} {:>5} ", number(diff_line.old), number(diff_line.new)))
        .styled(style.bold(), if diff_line.untested { '!' } else { ' ' })
        .styled(style, format!("{}{text}", diff_line.kind.sign()))
        .dim(if diff_line.no_newline { "  (no newline at the end)" } else { "" })
}

/// `read` is the head whose diff is on the screen.
pub fn evidence(report: &Report, read: &Sha) -> Vec<(Line, usize)> {
    let red = |text: String| line("").styled(Style::of(Colour::Red), text);
    if let Some(warning) = views::resubmitted(&report.card, read) {
        return vec![(red(warning + " Press d to read the new one."), 0)];
    }
    let assessment = &report.assessment;
    let mut lines: Vec<_> = assessment.evidence.iter().map(proof::run).collect();
    if lines.is_empty() {
        lines.push(line("").dim("Nothing has run on this change."));
    }
    lines.extend(views::warnings(report).into_iter().map(red));
    for criterion in &assessment.criteria {
        lines.push(line(format!("{} {}", proof::tick(criterion), criterion.text)));
    }
    for (heading, comment) in views::reviews(report) {
        lines.push(line(heading));
        lines.extend(comment.into_iter().flat_map(indented));
    }
    lines.into_iter().map(|line| (line, 4)).collect()
}
