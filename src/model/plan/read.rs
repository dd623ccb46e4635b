//! The first pass over a plan: from Markdown to a list of headings and boxes.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;

use super::node::{Node, Problem};

/// Boxes and headings in a plan.
const MOST_ITEMS: usize = 100_000;

/// A Markdown list that has begun and not yet ended.
struct OpenList {
    is_numbered: bool,
    last_box: Option<usize>,
}

/// What surrounds the parser's position, outermost first. Each number is an index into the nodes.
#[derive(Default)]
struct Nesting {
    /// Each heading's level, and its node.
    headings: Vec<(u8, usize)>,
    lists: Vec<OpenList>,
    /// For each open list item, its box if it has one.
    list_items: Vec<Option<usize>>,
}

impl Nesting {
    fn follow_lists(&mut self, event: &Event<'_>) {
        match event {
            Event::Start(Tag::List(first_number)) => {
                self.lists.push(OpenList { is_numbered: first_number.is_some(), last_box: None });
            }
            Event::End(TagEnd::List(_)) => _ = self.lists.pop(),
            Event::Start(Tag::Item) => self.list_items.push(None),
            Event::End(TagEnd::Item) => _ = self.list_items.pop(),
            _ => {}
        }
    }

    fn innermost_heading(&self) -> Option<usize> {
        self.headings.last().map(|&(_, index)| index)
    }

    /// Begins a heading, which ends those of its own level and deeper.
    fn add_heading(&mut self, index: usize, level: u8) -> Node {
        self.headings.retain(|&(outer_level, _)| outer_level < level);
        let mut node = Node { level: Some(level), ..Node::default() };
        node.item.is_heading = true;
        node.item.parent = self.innermost_heading();
        self.headings.push((level, index));
        node
    }

    /// Gives the current list item a box. In a numbered list, it waits for the box before it.
    fn add_box(&mut self, index: usize, ticked: bool) -> Node {
        let mut node = Node::default();
        node.item.ticked = ticked;
        let outer_box = self.list_items.iter().rev().find_map(|&item| item);
        node.item.parent = outer_box.or(self.innermost_heading());
        if let Some(list) = self.lists.last_mut() {
            let previous = list.last_box.replace(index);
            if list.is_numbered {
                node.item.after.extend(previous);
            }
        }
        if let Some(item) = self.list_items.last_mut() {
            *item = Some(index);
        }
        node
    }
}

/// Every heading and box, in order. The text from one to the next is the earlier one's body.
pub(super) fn read_nodes(text: &str) -> Result<Vec<Node>, Problem> {
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let mut nodes = Vec::<Node>::new();
    let mut nesting = Nesting::default();
    let mut body_start = 0;
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        let line = line_ends.partition_point(|&end| end < range.start);
        let line_end = line_ends.get(line).copied().unwrap_or(text.len());
        let (mut node, title, title_end) = match event {
            Event::Start(Tag::Heading { level, .. }) if nesting.list_items.is_empty() => {
                let written = text[range.start..line_end].trim();
                let title = written.trim_start_matches('#').trim_end_matches(" #");
                (nesting.add_heading(nodes.len(), level as u8), title, range.end)
            }
            Event::TaskListMarker(ticked) => {
                let title = &text[range.end.min(line_end)..line_end];
                (nesting.add_box(nodes.len(), ticked), title, line_end)
            }
            other => {
                nesting.follow_lists(&other);
                continue;
            }
        };
        node.item.line = line + 1;
        if let Some(previous) = nodes.last_mut() {
            let line_start = line.checked_sub(1).map_or(0, |above| line_ends[above] + 1);
            add_body(previous, &text[body_start.min(line_start)..line_start])?;
        }
        if nodes.len() == MOST_ITEMS {
            let problem = format!("the plan is over the limit of {MOST_ITEMS} boxes and headings");
            return Err((node.item.line, problem));
        }
        set_title(&mut node, title)?;
        nodes.push(node);
        body_start = title_end;
    }
    if let Some(last) = nodes.last_mut() {
        add_body(last, &text[body_start..])?;
    }
    Ok(nodes)
}

fn set_title(node: &mut Node, text: &str) -> Result<(), Problem> {
    let title = node.set_from_title(text)?;
    if title.is_empty() && node.is_box() {
        return Err((node.item.line, "the box has no text".into()));
    }
    node.item.title = title.nfc().collect();
    Ok(())
}

/// Takes the lines below a title as settings or as the body. Fenced code is never a setting, and
/// keeps its indentation relative to the fence.
fn add_body(node: &mut Node, text: &str) -> Result<(), Problem> {
    // How far the open code fence is indented.
    let mut open_fence = None;
    for line in text.lines() {
        let indent = line.len() - line.trim_ascii_start().len();
        let is_fence = ["```", "~~~"].iter().any(|mark| line[indent..].starts_with(mark));
        let kept = if let Some(fence_indent) = open_fence {
            if is_fence {
                open_fence = None;
            }
            line[indent.min(fence_indent)..].trim_end()
        } else if is_fence {
            open_fence = Some(indent);
            line[indent..].trim_end()
        } else {
            let is_setting = node.set_from_line(line)?;
            let is_second_blank = line.trim().is_empty() && node.item.body.ends_with("\n\n");
            if is_setting || is_second_blank {
                continue;
            }
            line.trim()
        };
        node.item.body += kept;
        node.item.body += "\n";
    }
    Ok(())
}
