//! A card's diff as a patch.

use std::fmt::Write;

use super::line::{Colour, Line, Style, line};
use crate::model::RepoPath;
use crate::model::diff::{DiffLine, FileDiff, FileStatus, LineKind};
use crate::model::text::{count, is_unsafe, some_of};
use crate::ops::diff::Diff;

const NO_NEWLINE: &str = "\\ No newline at end of file";

/// What the diff is of, and what its reader should know.
pub fn heading(diff: &Diff) -> Vec<Line> {
    let mut lines = vec![super::named(&diff.card), size(diff)];
    lines.extend(delivery(diff, "--delivery N shows another"));
    lines.extend(cautions(diff));
    lines
}

pub fn size(diff: &Diff) -> Line {
    let sum = |lines: fn(&FileDiff) -> usize| diff.files.iter().map(lines).sum::<usize>();
    let files = count(diff.files.len(), "file");
    let mut size = format!("{files}, +{} -{}", sum(|it| it.added), sum(|it| it.removed));
    if let Some(review) = &diff.since {
        let since = format!("since {}'s review of {}", review.actor, review.head.short());
        size = if diff.files.is_empty() {
            format!("nothing new {since}")
        } else {
            size + " " + &since
        };
    }
    line("At ").id(diff.head.short()).text(format!(": {size}"))
}

/// Which of several deliveries it is, and the way to the others.
pub fn delivery(Diff { delivery, deliveries, .. }: &Diff, way: &str) -> Option<Line> {
    (*deliveries > 1).then(|| line(format!("Delivery {delivery} of {deliveries}; {way}")))
}

pub fn cautions(diff: &Diff) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(submission) = diff.card.submissions().find(|it| it.head == diff.head) {
        if submission.outdated {
            lines.push(line("Its branch has later commits, which are not submitted or shown"));
        }
        if submission.unproven {
            lines.push(line("It has changed since its gates passed"));
        }
    }
    if let Some(doubt) = &diff.coverage_doubt {
        lines.push(line(format!("Cannot tell which lines no test ran: {doubt}")));
    }
    let unmeasured = diff.files.iter().filter(|file| file.unmeasured).map(|file| &file.path);
    let unmeasured: Vec<_> = unmeasured.collect();
    if !unmeasured.is_empty() {
        lines.push(line(format!("The coverage report leaves out {}", some_of(unmeasured))));
    }
    if let Some(commit) = &diff.landed_as {
        let differs = if diff.differs { ", which is not just what was submitted" } else { "" };
        lines.push(line("As it landed in ").id(commit.short()).text(differs));
    }
    for file in diff.files.iter().filter(|file| file.conflicted) {
        let path = &file.path;
        lines.push(line(format!(
            "The reviewed change to {path} met a conflict, so all of it shows"
        )));
    }
    lines
}

/// The patch for a person, with colours, with marks on the lines that no test ran, and with nothing
/// that could steer a terminal.
pub fn shown(diff: &Diff, colour: bool) -> String {
    let mut text = String::new();
    for file in &diff.files {
        for header in headers(file) {
            let _ = writeln!(text, "{}", Line::default().bold(header).render(colour));
        }
        for hunk in &file.hunks {
            let _ = writeln!(text, "{}", Style::of(Colour::Cyan).paint(&hunk.header(), colour));
            for line in &hunk.lines {
                let _ = writeln!(text, "{}", shown_line(line, colour));
                text.extend(line.no_newline.then(|| format!("{NO_NEWLINE}\n")));
            }
        }
    }
    text
}

fn shown_line(line: &DiffLine, colour: bool) -> String {
    let style = match line.kind {
        LineKind::Context => Style::PLAIN,
        LineKind::Added => Style::of(Colour::Green),
        LineKind::Removed => Style::of(Colour::Red),
    };
    let text = style.paint(&format!("{}{}", line.kind.sign(), line.shown()), colour);
    if line.untested {
        return text + &Style::of(Colour::Yellow).bold().paint("  ◀ no test ran this", colour);
    }
    text
}

/// The patch for a program such as `git apply`, with the files' own bytes.
pub fn exact(diff: &Diff) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut push = |parts: &[&[u8]]| bytes.extend(parts.concat().into_iter().chain([b'\n']));
    for file in &diff.files {
        headers(file).iter().for_each(|header| push(&[header.as_bytes()]));
        for hunk in &file.hunks {
            push(&[hunk.header().as_bytes()]);
            for line in &hunk.lines {
                push(&[&[line.kind.sign() as u8], &line.text]);
                if line.no_newline {
                    push(&[NO_NEWLINE.as_bytes()]);
                }
            }
        }
    }
    bytes
}

/// The lines with which git begins a file's patch.
fn headers(file: &FileDiff) -> Vec<String> {
    let old_path = file.from.as_ref().unwrap_or(&file.path);
    let mut old = quoted("a/", old_path);
    let mut new = quoted("b/", &file.path);
    let mut lines = vec![format!("diff --git {old} {new}")];
    match (&file.old_mode, &file.new_mode) {
        (None, Some(mode)) => {
            lines.push(format!("new file mode {mode}"));
            old = "/dev/null".into();
        }
        (Some(mode), None) => {
            lines.push(format!("deleted file mode {mode}"));
            new = "/dev/null".into();
        }
        (Some(before), Some(after)) if before != after => {
            lines.extend([format!("old mode {before}"), format!("new mode {after}")]);
        }
        _ => {}
    }
    if file.status == FileStatus::Renamed {
        lines.push(format!("rename from {}", quoted("", old_path)));
        lines.push(format!("rename to {}", quoted("", &file.path)));
    }
    if file.binary {
        lines.push(format!("Binary files {old} and {new} differ"));
    } else if !file.hunks.is_empty() {
        lines.extend([format!("--- {old}"), format!("+++ {new}")]);
    }
    lines
}

/// A path as a patch has it: in quotes and with C's escapes, if it has a space or an unusual byte.
fn quoted(prefix: &str, path: &RepoPath) -> String {
    let is_unusual = |c: char| is_unsafe(c) || matches!(c, ' ' | '"' | '\\');
    if let Ok(text) = str::from_utf8(path.as_bytes())
        && !text.contains(is_unusual)
    {
        return format!("{prefix}{text}");
    }
    let escaped = path.as_bytes().iter().map(|&byte| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{prefix}{}\"", escaped.collect::<String>())
}
