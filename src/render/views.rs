//! Wording that only the terminal UI and the page share.

use super::attention::why;
use super::line::{Line, line};
use super::story::{Detail, details};
use super::{event, proof};
use crate::model::diff::{FileDiff, FileStatus};
use crate::model::rules::next::Who;
use crate::model::text::{count, duration};
use crate::model::{Card, Sha, Time};
use crate::ops::diff::Diff;
use crate::ops::overview::{CardView, Relation, SlotStatus};
use crate::ops::report::Report;

/// What must happen to a card next, unless it is finished. Backticks mark commands.
pub fn next_step(CardView { story, attention, .. }: &CardView, now: Time) -> Option<String> {
    if let Some(attention) = attention {
        return Some(why(attention, now));
    }
    let id = &story.card.id;
    Some(match story.next {
        Who::Nobody => return None,
        Who::AnyWorker if !story.not_ready.is_empty() => "it is handed out once it is ready".into(),
        Who::AnyWorker => format!("any worker may take it: `git board start {id}`"),
        Who::Holder => format!("its worker submits it: `git board done {id}`"),
        Who::Reviewer => format!("somebody reviews it: `git board review {id}`"),
        Who::Lander => format!("somebody merges it, or runs `git board land {id}`"),
        Who::Person => format!("a person decides; `git board release {id}` hands it out again"),
    })
}

/// A card's details, without those that repeat its next step or its relatives.
pub fn other_details(view: &CardView, now: Time) -> Vec<Detail> {
    let next = next_step(view, now);
    let mut details = details(&view.story, now);
    details.retain(|detail| {
        let is_relation = Relation::ALL.iter().any(|relation| relation.as_str() == detail.label);
        !is_relation && next != Some(detail.value.render(false))
    });
    details
}

/// "3m  running the gates", or "idle".
pub fn slot_activity(slot: &SlotStatus, now: Time) -> Line {
    match &slot.card {
        Some(_) => {
            line("").dim(format!("{}  ", duration(now.since(slot.since)))).text(&slot.activity)
        }
        None if slot.activity.is_empty() => line("").dim("idle"),
        None => line(&slot.activity),
    }
}

/// A diff's size, and then what its reader should know. The views name the card elsewhere.
pub fn diff_heading(diff: &Diff) -> Vec<Line> {
    let mut lines = vec![super::diff::size(diff)];
    lines.extend(super::diff::cautions(diff));
    if diff.card.submission().is_none() {
        lines.push(line("This work is not submitted"));
    }
    lines
}

/// What happened to a file, besides its changed lines.
pub fn file_remarks(file: &FileDiff) -> String {
    let mut remarks = Vec::new();
    match (&file.from, file.status) {
        (Some(from), _) => remarks.push(format!("renamed from {from}")),
        (None, FileStatus::Modified) => {}
        (None, status) => remarks.push(status.to_string()),
    }
    match (file.old_mode.as_deref(), file.new_mode.as_deref()) {
        (Some(old), Some(new)) if old != new => remarks.push(format!("mode {old} to {new}")),
        (None, Some(new)) if new != "100644" => remarks.push(format!("mode {new}")),
        _ => {}
    }
    if file.binary {
        remarks.push("binary, or too large to compare".into());
    }
    if file.unmeasured {
        remarks.push("not in the coverage report".into());
    }
    let lines = file.hunks.iter().flat_map(|hunk| &hunk.lines);
    if let untested @ 1.. = lines.filter(|line| line.untested).count() {
        remarks.push(format!("no test ran {}", count(untested, "line")));
    }
    remarks.join(", ")
}

/// Says that the submission is no longer the one whose diff is on the screen.
pub fn resubmitted(card: &Card, read: &Sha) -> Option<String> {
    let head = &card.submission()?.head;
    card.submissions().all(|submission| submission.head != *read).then(|| {
        format!("The submission is now {}, and this diff is of {}.", head.short(), read.short())
    })
}

/// The heading and the comment of each review, oldest first.
pub fn reviews(report: &Report) -> impl Iterator<Item = (String, Option<&str>)> {
    report.reviews.iter().map(|record| {
        let (what, text) = event::describe(record);
        (format!("{} {what}", record.event.actor), text)
    })
}

/// The cautions and the open findings of a card's submission.
pub fn warnings(report: &Report) -> Vec<String> {
    let findings = report.change.iter().flat_map(|change| &change.findings);
    let findings = findings.map(|finding| format!("{}: {}", finding.check, finding.what));
    proof::cautions(&report.card, &report.assessment).into_iter().chain(findings).collect()
}
