//! A Markdown plan: headings and checklists, with order and scope.

mod settings;

use std::collections::HashMap;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;

use super::limits;
use super::text::one_line;

/// Stands in the `worktree` of a plan's events, and so tells them from what people did.
pub const MARK: &str = "plan";

/// Bytes in a plan.
pub const LIMIT: usize = 4 << 20;
/// Boxes and headings in a plan.
const ITEMS: usize = 100_000;
/// Bytes of keys, labels, globs and links, once each item has what it inherits and waits for.
const SPELLED_OUT: usize = 32 << 20;
/// What a link counts for, and a label or a glob beyond its text.
const ENTRY: usize = 16;

/// A box, or a heading with boxes under it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlanItem {
    /// What finds the item's card again: its `id`, or else its title. It is spelt as there, so
    /// that masking and redaction find the same text in both; keys are compared in [`normal`] form.
    pub key: String,
    pub title: String,
    pub body: String,
    pub line: usize,
    pub is_heading: bool,
    pub ticked: bool,
    pub priority: Option<u8>,
    pub labels: Vec<String>,
    pub scope: Vec<String>,
    /// Places in the plan's list of items.
    pub parent: Option<usize>,
    pub after: Vec<usize>,
    /// What looks like a setting and is not read as one.
    pub doubt: Option<String>,
}

#[derive(Default)]
struct Node {
    item: PlanItem,
    /// None for a box.
    level: Option<u8>,
    id: Option<String>,
    waits: Vec<String>,
}

/// What is wrong with a plan, and on which line.
pub type Problem = (usize, String);

/// A name apart from its spacing, emphasis, case and Unicode form.
pub fn normal(text: &str) -> String {
    one_line(&text.replace(['`', '*'], "")).to_lowercase().nfc().collect()
}

impl Node {
    fn set_title(&mut self, text: &str) -> Result<(), Problem> {
        let title = self.set_from_title(text)?;
        self.item.title = title.nfc().collect();
        if title.is_empty() && self.level.is_none() {
            Err((self.item.line, "the box has no text".into()))
        } else {
            Ok(())
        }
    }

    fn add_text(&mut self, text: &str) -> Result<(), Problem> {
        // How far the open code fence is indented.
        let mut fence = None;
        for line in text.lines() {
            let indent = line.len() - line.trim_ascii_start().len();
            let is_fence = ["```", "~~~"].iter().any(|mark| line[indent..].starts_with(mark));
            if let Some(outer) = fence.or(is_fence.then_some(indent)) {
                self.item.body += line[indent.min(outer)..].trim_end();
                self.item.body += "\n";
                fence = (fence.is_none() || !is_fence).then_some(outer);
                continue;
            }
            let is_setting = self.set_from_line(line)?;
            if !is_setting && (!line.trim().is_empty() || !self.item.body.ends_with("\n\n")) {
                self.item.body += line.trim();
                self.item.body += "\n";
            }
        }
        Ok(())
    }
}

/// The plan's items, parents before children.
pub fn parse(text: &str) -> Result<Vec<PlanItem>, Problem> {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ");
    let mut nodes = read(&text)?;
    // A heading is a card only if it has boxes under it, and the document's own title never is.
    let mut has_boxes = vec![false; nodes.len()];
    for n in (0..nodes.len()).rev() {
        has_boxes[n] |= nodes[n].level.is_none();
        if let (true, Some(parent)) = (has_boxes[n], nodes[n].item.parent) {
            // A heading is ticked when all that is under it is.
            if nodes[parent].level.is_some() {
                nodes[parent].item.ticked =
                    nodes[n].item.ticked && (nodes[parent].item.ticked || !has_boxes[parent]);
            }
            has_boxes[parent] = true;
        }
    }
    let has_title = nodes.first().is_some_and(|first| first.level == Some(1))
        && nodes.iter().filter(|node| node.level == Some(1)).count() == 1;
    let kept: Vec<_> =
        (0..nodes.len()).filter(|&n| has_boxes[n] && !(has_title && n == 0)).collect();
    order(&mut nodes, &kept)?;
    let places: HashMap<_, _> = kept.iter().enumerate().map(|(place, &n)| (n, place)).collect();
    let item = |&n: &usize| {
        let item = &nodes[n].item;
        let (parent, after) = (
            item.parent.and_then(|parent| places.get(&parent).copied()),
            item.after.iter().map(|n| places[n]).collect(),
        );
        PlanItem { parent, after, body: item.body.trim().to_owned(), ..item.clone() }
    };
    Ok(kept.iter().map(item).collect())
}

fn read(text: &str) -> Result<Vec<Node>, Problem> {
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_of = |at: usize| line_ends.partition_point(|&end| end < at);
    let (mut nodes, mut headings) = (Vec::<Node>::new(), Vec::<usize>::new());
    // Each open list: whether it is numbered, and its last box. Each open list item: its box.
    let (mut lists, mut items) = (Vec::<(bool, Option<usize>)>::new(), Vec::<Option<usize>>::new());
    // Where the text that belongs to the last node begins.
    let mut rest = 0;
    for (event, range) in Parser::new_ext(
        text,
        Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS,
    )
    .into_offset_iter()
    {
        let line = line_of(range.start);
        let line_end = line_ends.get(line).copied().unwrap_or(text.len());
        let mut node =
            Node { item: PlanItem { line: line + 1, ..PlanItem::default() }, ..Node::default() };
        let (title, end) = match event {
            Event::Start(Tag::Heading { level, .. }) if items.is_empty() => {
                (node.level, node.item.is_heading) = (Some(level as u8), true);
                headings.retain(|&outer| nodes[outer].level < node.level);
                node.item.parent = headings.last().copied();
                headings.push(nodes.len());
                (
                    text[range.start..line_end]
                        .trim()
                        .trim_start_matches('#')
                        .trim_end_matches(" #"),
                    range.end,
                )
            }
            Event::TaskListMarker(ticked) => {
                node.item.ticked = ticked;
                node.item.parent =
                    items.iter().rev().flatten().chain(headings.last()).next().copied();
                if let Some((is_numbered, last)) = lists.last_mut() {
                    node.item.after.extend(last.replace(nodes.len()).filter(|_| *is_numbered));
                }
                items.last_mut().into_iter().for_each(|item| *item = Some(nodes.len()));
                (&text[range.end.min(line_end)..line_end], line_end)
            }
            other => {
                match other {
                    Event::Start(Tag::List(first)) => lists.push((first.is_some(), None)),
                    Event::End(TagEnd::List(_)) => drop(lists.pop()),
                    Event::Start(Tag::Item) => items.push(None),
                    Event::End(TagEnd::Item) => drop(items.pop()),
                    _ => {}
                }
                continue;
            }
        };
        let line_start = line.checked_sub(1).map_or(0, |previous| line_ends[previous] + 1);
        nodes
            .last_mut()
            .map_or(Ok(()), |last| last.add_text(&text[rest.min(line_start)..line_start]))?;
        if nodes.len() == ITEMS {
            return Err((
                line + 1,
                format!("the plan is over the limit of {ITEMS} boxes and headings"),
            ));
        }
        node.set_title(title)?;
        nodes.push(node);
        rest = end;
    }
    nodes.last_mut().map_or(Ok(()), |last| last.add_text(&text[rest..]))?;
    Ok(nodes)
}

/// Gives the `kept` nodes their keys, and what they inherit and wait for.
fn order(nodes: &mut [Node], kept: &[usize]) -> Result<(), Problem> {
    let mut named = HashMap::<String, Vec<usize>>::new();
    for &n in kept {
        nodes[n]
            .id
            .iter()
            .chain([&nodes[n].item.title])
            .for_each(|name| named.entry(normal(name)).or_default().push(n));
    }
    named.values_mut().for_each(Vec::dedup);
    let (mut keys, mut spent) = (HashMap::new(), 0);
    let mut spend = |line, bytes: usize| {
        spent += bytes;
        (spent <= SPELLED_OUT).then_some(()).ok_or_else(|| {
            let what = "plan, with what its items inherit and wait for,";
            (line, limits::too_large(what, SPELLED_OUT).message)
        })
    };
    for &n in kept {
        let (node, title) = (&nodes[n], &nodes[n].item.title);
        limits::short("title", &node.item.title, limits::TITLE)
            .map_err(|error| (node.item.line, error.message))?;
        let within = node
            .item
            .parent
            .filter(|_| named[&normal(title)].len() > 1)
            .map(|parent| format!("{} / {title}", nodes[parent].item.key));
        let id = node.id.as_ref().map(|id| id.trim_matches(['`', '*']).nfc().collect());
        let key = id.or(within).unwrap_or_else(|| title.clone());
        spend(node.item.line, key.len())?;
        if let Some(other) = keys.insert(normal(&key), node.item.line) {
            return Err((
                node.item.line,
                format!("this is the same as line {other}; tell them apart with (id: NAME)"),
            ));
        }
        nodes[n].item.key = key;
    }
    // Waiting for a heading is waiting for the boxes under it.
    let mut boxes: Vec<Vec<usize>> = vec![Vec::new(); nodes.len()];
    for &n in kept.iter().rev() {
        if nodes[n].level.is_none() {
            boxes[n] = vec![n];
        }
        if let Some(parent) = nodes[n].item.parent {
            let under = boxes[n].clone();
            boxes[parent].extend(under);
        }
    }
    for &n in kept {
        let (line, mut after) = (nodes[n].item.line, nodes[n].item.after.clone());
        for wait in &nodes[n].waits {
            let names = if named.contains_key(&normal(wait)) {
                vec![wait.as_str()]
            } else {
                wait.split(',').collect()
            };
            for name in names {
                match named.get(&normal(name)).map(Vec::as_slice) {
                    Some(&[only]) => {
                        spend(line, ENTRY * boxes[only].len())?;
                        after.extend(&boxes[only]);
                    }
                    Some(_) => {
                        return Err((
                            line,
                            format!(
                                "several items are called {:?}; give one an (id: NAME)",
                                name.trim()
                            ),
                        ));
                    }
                    None => return Err((line, format!("no item is called {:?}", name.trim()))),
                }
            }
        }
        let (above, below) = nodes.split_at_mut(n);
        let item = &mut below[0].item;
        if let Some(outer) = item.parent.map(|parent| &above[parent].item) {
            after.extend(&outer.after);
            item.priority = item.priority.or(outer.priority);
            item.labels.extend_from_slice(&outer.labels);
            if item.scope.is_empty() {
                item.scope.clone_from(&outer.scope);
            }
            spend(line, ENTRY * outer.after.len())?;
        }
        spend(line, item.labels.iter().chain(&item.scope).map(|text| ENTRY + text.len()).sum())?;
        after.sort_unstable();
        after.dedup();
        limits::entries("blockers", after.len()).map_err(|error| (line, error.message))?;
        item.after = after;
    }
    Ok(())
}
