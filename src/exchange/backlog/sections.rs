//! A task's Markdown, split into criteria, comments and the card's body.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::exchange::Parsed;
use crate::exchange::fields::{is_word, time};
use crate::exchange::item::{Comment, SourceItem};

/// Whether a line is `<!-- X:BEGIN -->` or `<!-- X:END -->`, and if so whether it begins.
fn marker(line: &str) -> Option<bool> {
    let name = line.trim().strip_prefix("<!--")?.strip_suffix("-->")?.trim();
    (name.ends_with(":BEGIN") || name.ends_with(":END")).then(|| name.ends_with(":BEGIN"))
}

/// Where each `##` section begins. A heading between markers or in code is only text.
fn starts(text: &str) -> Vec<usize> {
    let headings: Vec<_> = Parser::new(text)
        .into_offset_iter()
        .filter(|(event, _)| {
            matches!(event, Event::Start(Tag::Heading { level: HeadingLevel::H2, .. }))
        })
        .map(|(_, range)| range.start)
        .collect();
    let mut starts = vec![0];
    let mut at = 0;
    let mut is_between_markers = false;
    for line in text.split_inclusive('\n') {
        is_between_markers = marker(line).unwrap_or(is_between_markers);
        if line.starts_with("## ") {
            let next = text[at + line.len()..].lines().find(|line| !line.trim().is_empty());
            let precedes_marker = next.and_then(marker) == Some(true);
            let is_heading = !is_between_markers && headings.binary_search(&at).is_ok();
            if precedes_marker || is_heading {
                starts.push(at);
            }
        }
        at += line.len();
    }
    starts.push(text.len());
    starts
}

pub fn read(text: &str, item: &mut SourceItem) -> Parsed<()> {
    let mut criteria = String::new();
    for bounds in starts(text).windows(2) {
        let section = &text[bounds[0]..bounds[1]];
        let (heading, content) = match section.strip_prefix("## ") {
            Some(rest) => rest.split_once('\n').unwrap_or((rest, "")),
            None => ("Description", section),
        };
        let lines: Vec<_> = content.lines().filter(|line| marker(line).is_none()).collect();
        let heading = heading.trim();
        let content = lines.join("\n");
        if content.trim().is_empty() {
            continue;
        }
        if is_word(heading, "acceptancecriteria") {
            criteria += &(content + "\n");
        } else if is_word(heading, "description") && item.draft.body.is_empty() {
            item.draft.body = content;
        } else if is_word(heading, "comments")
            && let Some(comments) = comments(&lines)?
        {
            item.comments.extend(comments);
        } else {
            item.section(heading, Some(content));
        }
    }
    item.criteria(&criteria);
    Ok(())
}

/// The section's comments, or `None` if it is free text. Backlog.md writes each as `author:` and
/// `created:` lines, followed by its text between two lines of `---`.
fn comments(lines: &[&str]) -> Parsed<Option<Vec<Comment>>> {
    fn header(line: &str) -> Option<(&str, &str)> {
        line.split_once(':').filter(|(name, _)| is_word(name, "author") || is_word(name, "created"))
    }
    let mut comments = Vec::new();
    let mut comment = Comment::default();
    let mut is_in_text = false;
    for (n, line) in lines.iter().enumerate() {
        let is_rule = line.trim_end() == "---";
        // The text may contain `---` too. Only the last one, or one before a header, ends it.
        let ends = || {
            let next = lines[n + 1..].iter().find(|line| !line.trim().is_empty());
            next.is_none_or(|next| header(next).is_some())
        };
        match header(line) {
            _ if is_in_text && is_rule && ends() => {
                comments.push(std::mem::take(&mut comment));
                is_in_text = false;
            }
            _ if is_in_text => comment.text += &format!("{line}\n"),
            _ if is_rule => is_in_text = true,
            Some((name, at)) if is_word(name, "created") => comment.at = Some(time(at)?),
            Some((_, author)) => {
                comment.author = Some(author.trim().trim_start_matches('@').to_owned())
            }
            None if line.trim().is_empty() => {}
            None => return Ok(None),
        }
    }
    comments.push(comment);
    Ok(Some(comments))
}
