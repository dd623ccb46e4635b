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

/// "3 files, +20 -4, up to 1a2b3c4"
pub fn diff_summary(diff: &Diff) -> String {
    let added: usize = diff.files.iter().map(|file| file.added).sum();
    let removed: usize = diff.files.iter().map(|file| file.removed).sum();
    let files = count(diff.files.len(), "file");
    format!("{files}, +{added} -{removed}, up to {}", diff.head.short())
}

/// What a reader must know before trusting that the diff is the card's change.
pub fn diff_cautions(diff: &Diff) -> Vec<String> {
    let mut cautions = Vec::new();
    if let Some(review) = &diff.since {
        let head = review.head.short();
        cautions.push(format!("Only what changed since {} reviewed {head}.", review.actor));
    }
    if let Some(commit) = &diff.landed_as {
        let other = if diff.differs { ", which is not the change that was submitted" } else { "" };
        cautions.push(format!("As it landed in {}{other}.", commit.short()));
    }
    if diff.deliveries > 1 {
        let id = &diff.card.id;
        cautions.push(format!(
            "Delivery {} of {}; `git board diff {id} --delivery N` shows another.",
            diff.delivery, diff.deliveries
        ));
    }
    if diff.card.submission().is_none() {
        cautions.push("This work is not submitted.".into());
    }
    cautions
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
    if file.conflicted {
        remarks.push("its whole change, since the trunk changed the same lines".into());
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
    (head != read).then(|| {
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
