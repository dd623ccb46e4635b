//! What a reviewer needs beside a diff: the criteria, the runs, the warnings and earlier reviews.

use maud::{Markup, html};

use super::markdown::markdown;
use super::output;
use super::text::take_warnings;
use crate::error::Result;
use crate::model::Sha;
use crate::model::text::count;
use crate::ops::Board;
use crate::ops::report::report_on;
use crate::render::proof;
use crate::render::views::{resubmitted, reviews, warnings};

/// More than these would push the runs and the verdict off the screen.
const OPEN_WARNINGS: usize = 3;

/// `read` is the head whose diff is on the screen.
pub fn evidence(board: &Board, id: &str, read: &Sha) -> Result<Markup> {
    let report = report_on(board, id, read)?;
    if let Some(warning) = resubmitted(&report.card, read) {
        return Ok(html! {
            p.next.attention { (warning) " " button.reread type="button" { "Read the new one" } }
        });
    }
    let assessment = &report.assessment;
    let warnings = warnings(&report);
    let (first, rest) = warnings.split_at(warnings.len().min(OPEN_WARNINGS));
    Ok(html! {
        (take_warnings(board))
        @for warning in first { p.next.attention { (warning) } }
        @if !rest.is_empty() {
            details data-key="warnings" {
                summary { (count(rest.len(), "more warning")) }
                @for warning in rest { p.next.attention { (warning) } }
            }
        }
        @if !report.card.body.is_empty() {
            details data-key="description" { summary { "Description" } (markdown(&report.card.body)) }
        }
        @if !assessment.criteria.is_empty() { h3 { "Criteria" } }
        @for criterion in &assessment.criteria { p { code { (proof::tick(criterion)) } " " bdi { (criterion.text) } } }
        h3 { "Evidence" }
        @if assessment.evidence.is_empty() { p.note { "Nothing has run on this change." } }
        @for run in &assessment.evidence {
            p.result.(if run.evidence.passed { "done" } else { "reverted" }) { (proof::run(run)) }
            @if run.evidence.has_output() { (output::on_demand(&run.id)) }
        }
        @if !report.reviews.is_empty() { h3 { "Reviews" } }
        @for (heading, comment) in reviews(&report) {
            p { (heading) }
            @if let Some(comment) = comment { blockquote { (comment) } }
        }
    })
}
