//! A pull request's title and body, in which nothing from the board gives the forge an order.

use crate::env;
use crate::error::Result;
use crate::forge::{Forge, Wording};
use crate::model::text::{cut, head, inert};
use crate::model::{Card, Source, Submission, token};
use crate::ops::Board;
use crate::ops::report::{Report, report};

/// Words a card's report as Markdown.
pub type DescribeReport = fn(&Report) -> String;

/// Both forges allow a title of 255 characters. The body must fit on a command line.
const TITLE_BYTES: usize = 240;
const BODY_BYTES: usize = 24_000;

/// The first line of a body, with a hash of the `rest`. Forges change line ends and trim the text.
fn marker(card: &Card, rest: &str) -> String {
    let words: Vec<_> = rest.split_whitespace().map(str::as_bytes).collect();
    format!("<!-- git board {} {} -->", card.id, token(&words))
}

/// Whether we wrote `body` and nobody has edited it, so that replacing it loses nothing.
pub fn is_ours(card: &Card, body: &str) -> bool {
    body.split_once('\n').is_some_and(|(first, rest)| first.trim_end() == marker(card, rest))
}

pub fn of(
    board: &Board,
    forge: &Forge,
    card: &Card,
    submission: &Submission,
    describe: DescribeReport,
) -> Result<Wording> {
    let masker = env::masker();
    let mut body = String::new();
    let is_imported = card.source.as_ref().is_some_and(Source::is_forge);
    let url = card.extra.get("url").and_then(|url| url.as_str()).filter(|_| is_imported);
    if let Some(issue) = url.and_then(|url| forge.issue_at(url)).filter(|_| !submission.more) {
        body += &format!("Closes #{issue}\n\n");
    }
    let document = describe(&report(board, Some(card.id.as_str()))?);
    body += head(&defused(&masker.mask_str(&document)), BODY_BYTES);
    let body = format!("{}\n{body}", marker(card, &body));
    Ok(Wording { title: title(&masker.mask_str(&card.title)), body })
}

/// GitLab makes a draft of a merge request whose title begins with that word.
fn title(text: &str) -> String {
    let title = cut(&inert(text), TITLE_BYTES);
    let says_draft = title.trim_start_matches('(').to_lowercase().starts_with("draft");
    if says_draft { format!("\u{200b}{title}") } else { title }
}

/// A report escapes its text, except in fences. But a body can become a commit's message, where a
/// fence means nothing, and GitLab finds closing references and quick actions in some fences too.
fn defused(report: &str) -> String {
    let mut open_fence = None;
    let mut lines = Vec::new();
    for line in report.lines() {
        let is_fenced = open_fence.is_some_and(|fence| fence != line);
        if !is_fenced {
            open_fence = line.strip_suffix("text").filter(|fence| fence.starts_with("```"));
        }
        let line = if is_fenced { inert(line) } else { line.to_owned() };
        let is_quick_action = line.trim_start().starts_with('/');
        lines.push(if is_quick_action { format!("\u{200b}{line}") } else { line });
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fenced_text_gives_no_orders() {
        let report = "## A\n````text\nFixes #1, @ana\n```\n/merge\n````\n### B";
        let expected = "## A\n````text\nFixes #·1, @·ana\n```\n·/merge\n````\n### B";
        assert_eq!(defused(report).replace('\u{200b}', "·"), expected);
        assert_eq!(title("Draft: the terms"), "\u{200b}Draft: the terms");
    }
}
