//! A task's Markdown: criteria and comments get their own places, and the rest is the body.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::exchange::Parsed;
use crate::exchange::fields::{is, time};
use crate::exchange::item::{Comment, Item};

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
    let (mut starts, mut at, mut is_inside) = (vec![0], 0, false);
    for line in text.split_inclusive('\n') {
        is_inside = marker(line).unwrap_or(is_inside);
        let is_marked = || {
            text[at + line.len()..].lines().find(|line| !line.trim().is_empty()).and_then(marker)
                == Some(true)
        };
        if line.starts_with("## ")
            && (is_marked() || (!is_inside && headings.binary_search(&at).is_ok()))
        {
            starts.push(at);
        }
        at += line.len();
    }
    starts.push(text.len());
    starts
}

pub fn read(text: &str, item: &mut Item) -> Parsed<()> {
    let mut criteria = String::new();
    for bounds in starts(text).windows(2) {
        let section = &text[bounds[0]..bounds[1]];
        let (heading, content) = match section.strip_prefix("## ") {
            Some(rest) => rest.split_once('\n').unwrap_or((rest, "")),
            None => ("Description", section),
        };
        let lines: Vec<_> = content.lines().filter(|line| marker(line).is_none()).collect();
        let (heading, content) = (heading.trim(), lines.join("\n"));
        if content.trim().is_empty() {
            continue;
        }
        if is(heading, "acceptancecriteria") {
            criteria += &(content + "\n");
        } else if is(heading, "description") && item.draft.body.is_empty() {
            item.draft.body = content;
        } else if is(heading, "comments")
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

/// Comments as Backlog.md writes them, or `None` for a section that is free text.
fn comments(lines: &[&str]) -> Parsed<Option<Vec<Comment>>> {
    fn header(line: &str) -> Option<(&str, &str)> {
        line.split_once(':').filter(|(name, _)| is(name, "author") || is(name, "created"))
    }
    let (mut comments, mut comment, mut is_in_text) = (Vec::new(), Comment::default(), false);
    for (n, line) in lines.iter().enumerate() {
        let is_rule = line.trim_end() == "---";
        let ends = || {
            lines[n + 1..]
                .iter()
                .find(|line| !line.trim().is_empty())
                .is_none_or(|next| header(next).is_some())
        };
        match header(line) {
            _ if is_in_text && is_rule && ends() => {
                comments.push(std::mem::take(&mut comment));
                is_in_text = false;
            }
            _ if is_in_text => comment.text += &format!("{line}\n"),
            _ if is_rule => is_in_text = true,
            Some((name, at)) if is(name, "created") => comment.at = Some(time(at)?),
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
