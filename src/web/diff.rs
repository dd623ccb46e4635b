//! A card's diff, with the evidence and the review form beside it.
//!
//! The diff is never redrawn, so that a review is of what was read. Only the evidence follows the
//! board, and says if another change is submitted.

use maud::{Markup, html};

use super::evidence::evidence;
use super::forms;
use super::links::Medium;
use super::text::sentence;
use super::title::{Tab, title};
use crate::error::{Code, Result};
use crate::model::diff::{DiffLine, FileDiff};
use crate::ops::diff::{Diff, Options, diff};
use crate::ops::{Board, overview};
use crate::render::views::{diff_heading, file_remarks};

/// The browser lays out only the blocks of this many lines that are near the screen.
const BLOCK_LINES: usize = 100;

pub fn page(board: &Board, id: &str, options: Options) -> Result<Markup> {
    match diff(board, Some(id), options) {
        Ok(diff) => review(board, &diff),
        Err(error) if matches!(error.code, Code::NoWork | Code::CannotTell | Code::WrongState) => {
            let card = overview::card(board, id)?;
            Ok(html! {
                article {
                    (title(&card, Tab::Diff, Medium::Live))
                    p.next { (error.message) @if let Some(hint) = &error.hint { "; " (sentence(hint)) } }
                }
            })
        }
        Err(error) => Err(error),
    }
}

fn review(board: &Board, diff: &Diff) -> Result<Markup> {
    let card = &diff.card;
    let id = &card.id;
    let mut heading = diff_heading(diff).into_iter();
    let submitted = card.submission().map(|it| &it.head).filter(|head| **head == diff.head);
    Ok(html! {
        article.review data-card=(id) {
            aside {
                (title(card, Tab::Diff, Medium::Live))
                div.evidence data-live={ "evidence?id=" (id) "&head=" (diff.head) } {
                    (evidence(board, id.as_str(), &diff.head)?)
                }
                (forms::review(card, submitted))
                @if diff.files.len() > 1 {
                    h3 { "Files" }
                    ol.contents {
                        @for (n, file) in diff.files.iter().enumerate() {
                            li { button type="button" data-file=(n) { (file.path) } (counts(file)) }
                        }
                    }
                }
            }
            div.files tabindex="-1" {
                p.summary {
                    @if let Some(size) = heading.next() { (size) ". " }
                    @if diff.since.is_some() {
                        a.link href={ "#diff-" (id) } { "Show the whole change" }
                    } @else if !card.reviews.is_empty() {
                        a.link href={ "#changes-" (id) } { "Show only what changed since the last review" }
                    }
                }
                @if diff.deliveries > 1 {
                    nav.tabs {
                        @for n in 1..=diff.deliveries {
                            a href={ "#diff" (n) "-" (id) } aria-current=[(n == diff.delivery).then_some("page")] { "Delivery " (n) }
                        }
                    }
                }
                @for caution in heading { p.next { (caution) } }
                @for each in &diff.files { (file(each)) }
            }
        }
    })
}

fn counts(file: &FileDiff) -> Markup {
    html! { span.counts { ins { "+" (file.added) } " " del { "−" (file.removed) } } }
}

fn file(file: &FileDiff) -> Markup {
    html! {
        details.file open data-path=(file.path) {
            summary { code { (file.path) } " " small { (file_remarks(file)) } (counts(file)) }
            @for hunk in &file.hunks {
                p.hunk { (hunk.header()) }
                @for block in hunk.lines.chunks(BLOCK_LINES) {
                    div.block.full[block.len() == BLOCK_LINES] { @for each in block { (line(each)) } }
                }
            }
        }
    }
}

/// The style sheet draws the numbers and the sign, so that they are not copied with the text.
fn line(line: &DiffLine) -> Markup {
    html! {
        div.line.(line.kind).untested[line.untested] {
            button data-old=[line.old] data-new=[line.new] title="Comment on this line" {}
            code { (line.shown()) }
            @if line.no_newline { small { "no newline at the end" } }
            @if line.untested { small { "no test ran it" } }
        }
    }
}
