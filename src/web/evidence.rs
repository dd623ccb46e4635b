//! What a reviewer needs beside a diff: the criteria, the runs, the warnings and earlier reviews.

use maud::{Markup, html};

use super::markdown::markdown;
use super::output;
use crate::error::Result;
use crate::model::Sha;
use crate::ops::Board;
use crate::ops::report::report;
use crate::render::proof;
use crate::render::views::{resubmitted, reviews, warnings};

/// `read` is the head whose diff is on the screen.
pub fn evidence(board: &Board, id: &str, read: &Sha) -> Result<Markup> {
    let report = report(board, Some(id))?;
    if let Some(warning) = resubmitted(&report.card, read) {
        return Ok(html! {
            p.next.attention { (warning) " " button.reread type="button" { "Read the new one" } }
        });
    }
    let assessment = &report.assessment;
    Ok(html! {
        @for warning in warnings(&report) { p.next.attention { (warning) } }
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
