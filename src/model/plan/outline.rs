//! The first pass over a plan: from Markdown to a tree of headings and list items.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::pattern::pattern;
use super::title::{self, Number, Unit};

/// The deepest level of a Markdown heading. A line in bold counts as a heading below that.
const DEEPEST_HEADING: u8 = 6;

pattern!(BULLET = r"^[ \t>]*(?:[-*+]|\d+[.)])[ \t]*");
pattern!(
    /// Kiro marks a task in progress with `[-]`, and an optional one with a star after the box.
    BOX = r"^\[(?:(?P<tick>x|✓|✔|✅| x|x )|[ \t~/>!?-]| {2}|)\](?P<star>\\?\*(?:[ \t]|$))?"
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Heading(u8),
    /// A paragraph such as `**Task 1: Parser**`, with the level that it stands for.
    BoldLine(u8),
    Box {
        is_ticked: bool,
        is_optional: bool,
    },
    /// A list item without a box.
    Item,
    /// A row of a table.
    Row,
}

#[derive(Debug)]
pub(super) struct Block<'t> {
    pub shape: Shape,
    /// Its first line, without the bullet, the box or the `#`.
    pub title: &'t str,
    pub number: Option<Number>,
    /// The lines of its title, counted from 0.
    pub lines: Range<usize>,
    /// The list item or else the heading that it is in.
    pub parent: Option<usize>,
    /// Where its list begins in the text, if that list is numbered.
    pub numbered_list: Option<usize>,
}

impl Block<'_> {
    pub fn is_box(&self) -> bool {
        self.tick().is_some()
    }

    /// Whether its box is ticked, if it has one.
    pub fn tick(&self) -> Option<bool> {
        match self.shape {
            Shape::Box { is_ticked, .. } => Some(is_ticked),
            _ => None,
        }
    }

    pub fn is_heading(&self) -> bool {
        matches!(self.shape, Shape::Heading(_))
    }

    /// Whether it is a heading, or a line in bold that stands for one.
    pub fn begins_section(&self) -> bool {
        matches!(self.shape, Shape::Heading(_) | Shape::BoldLine(_))
    }

    pub fn unit(&self) -> Option<Unit> {
        self.number.as_ref().map(|number| number.unit)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Line<'t> {
    pub text: &'t str,
    /// If the line is in fenced code, how far the fence is indented.
    pub fence: Option<usize>,
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}

pub(super) struct Outline<'t> {
    /// In the order of the text, so parents come before their children.
    pub blocks: Vec<Block<'t>>,
    pub lines: Vec<Line<'t>>,
    /// For each block, the index after its last descendant.
    ends: Vec<usize>,
    /// The document's title: its only top-level heading, if no heading or box comes before it.
    pub title: Option<usize>,
}

/// What surrounds the parser's position, outermost first.
#[derive(Default)]
struct Nesting {
    /// Each section's level, and its block.
    sections: Vec<(u8, usize)>,
    /// Where each open list begins, if it is numbered.
    lists: Vec<Option<usize>>,
    items: Vec<usize>,
}

impl Nesting {
    /// Enters the block at `index`, and returns its parent.
    fn enter(&mut self, index: usize, shape: Shape) -> Option<usize> {
        if let Shape::Heading(level) | Shape::BoldLine(level) = shape {
            self.sections.retain(|&(outer_level, _)| outer_level < level);
        }
        let parent = self.items.last().copied().or(self.sections.last().map(|&(_, block)| block));
        match shape {
            Shape::Heading(level) | Shape::BoldLine(level) => self.sections.push((level, index)),
            Shape::Box { .. } | Shape::Item => self.items.push(index),
            Shape::Row => {}
        }
        parent
    }
}

impl<'t> Outline<'t> {
    pub fn read(text: &'t str) -> Self {
        let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let line_at = |offset: usize| line_ends.partition_point(|&end| end < offset);
        let mut lines: Vec<_> = text.split('\n').map(|text| Line { text, fence: None }).collect();
        let mut blocks = Vec::new();
        let mut nesting = Nesting::default();
        let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TABLES;
        let markdown = without_nested_fences(text);
        for (event, range) in Parser::new_ext(&markdown, options).into_offset_iter() {
            // An item that is indented with a tab begins at the end of the line above.
            let start = range.start + usize::from(text[range.start..].starts_with('\n'));
            let first = line_at(start);
            let written = &text[start..line_ends.get(first).copied().unwrap_or(text.len())];
            let all_lines = first..line_at(range.end.saturating_sub(1)).max(first) + 1;
            let is_in_list = !nesting.items.is_empty();
            let (shape, title) = match event {
                Event::Start(Tag::Heading { level, .. }) if !is_in_list => {
                    let title = written.trim().trim_start_matches('#').trim_end_matches(" #");
                    (Shape::Heading(level as u8), title)
                }
                Event::Start(Tag::Paragraph) if !is_in_list => match bold_line_level(written) {
                    Some(level) => (Shape::BoldLine(level), written),
                    None => continue,
                },
                Event::Start(Tag::Item) => list_item(written),
                Event::Start(Tag::TableRow) => (Shape::Row, written.trim().trim_matches('|')),
                other => {
                    match other {
                        Event::Start(Tag::List(number)) => {
                            nesting.lists.push(number.and(Some(start)))
                        }
                        Event::End(TagEnd::List(_)) => _ = nesting.lists.pop(),
                        Event::End(TagEnd::Item) => _ = nesting.items.pop(),
                        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                            let fence = Some(indent(lines[first].text));
                            lines[all_lines].iter_mut().for_each(|line| line.fence = fence);
                        }
                        _ => {}
                    }
                    continue;
                }
            };
            let title = title.trim();
            // A box that says only `Step 1` has that for its name.
            let number = title::split_number(title)
                .filter(|(_, rest)| !rest.is_empty() || !matches!(shape, Shape::Box { .. }));
            blocks.push(Block {
                shape,
                title,
                number: number.map(|(number, _)| number),
                lines: if matches!(shape, Shape::Heading(_)) {
                    all_lines
                } else {
                    first..first + 1
                },
                parent: nesting.enter(blocks.len(), shape),
                numbered_list: nesting.lists.last().copied().flatten(),
            });
        }
        adopt_stray_sections(&mut blocks);
        let mut ends: Vec<_> = (1..=blocks.len()).collect();
        for (n, block) in blocks.iter().enumerate().rev() {
            if let Some(parent) = block.parent {
                ends[parent] = ends[parent].max(ends[n]);
            }
        }
        Self { title: find_title(&blocks), blocks, lines, ends }
    }

    pub fn descendants(&self, n: usize) -> Range<usize> {
        n + 1..self.ends[n]
    }

    pub fn children(&self, n: usize) -> impl Iterator<Item = usize> {
        self.descendants(n).filter(move |&child| self.blocks[child].parent == Some(n))
    }

    /// Whether no list item is around block `n`.
    pub fn is_in_section(&self, n: usize) -> bool {
        self.blocks[n].parent.is_none_or(|parent| self.blocks[parent].begins_section())
    }

    /// The line on which block `n` begins, or the end of the text if there is no such block.
    pub fn first_line(&self, n: usize) -> usize {
        self.blocks.get(n).map_or(self.lines.len(), |block| block.lines.start)
    }

    /// The lines under a heading.
    pub fn section(&self, n: usize) -> Range<usize> {
        let start = self.blocks[n].lines.end;
        start..self.first_line(self.ends[n]).max(start)
    }

    /// For each block, whether it or a block around it passes the test.
    pub fn within(&self, test: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut within = Vec::with_capacity(self.blocks.len());
        for (n, block) in self.blocks.iter().enumerate() {
            within.push(block.parent.is_some_and(|parent| within[parent]) || test(n));
        }
        within
    }

    /// For each block, whether one of its descendants passes the test.
    pub fn containing(&self, test: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut containing = vec![false; self.blocks.len()];
        for (n, block) in self.blocks.iter().enumerate().rev() {
            if let Some(parent) = block.parent {
                containing[parent] |= containing[n] || test(n);
            }
        }
        containing
    }
}

/// Gives a `Task` heading the unnumbered headings of its own level between it and the next one.
/// They are most often those of a document that it quotes.
fn adopt_stray_sections(blocks: &mut [Block<'_>]) {
    let is_task = |block: &Block<'_>| block.is_heading() && block.unit() == Some(Unit::Task);
    let tasks: Vec<_> = (0..blocks.len()).filter(|&n| is_task(&blocks[n])).collect();
    for pair in tasks.windows(2) {
        let parent = blocks[pair[0]].parent;
        if blocks[pair[1]].parent != parent {
            continue;
        }
        let between = blocks[pair[0] + 1..pair[1]].iter_mut();
        let beside = between.filter(|block| block.parent == parent);
        beside
            .take_while(|block| block.number.is_none())
            .for_each(|block| block.parent = Some(pair[0]));
    }
}

fn find_title(blocks: &[Block<'_>]) -> Option<usize> {
    let is_top_level = |block: &Block<'_>| block.shape == Shape::Heading(1);
    let first = blocks.iter().position(|block| block.is_heading() || block.is_box())?;
    (is_top_level(&blocks[first]) && !blocks[first + 1..].iter().any(is_top_level)).then_some(first)
}

/// The shape and the title of the list item that begins with this line.
pub(super) fn list_item(line: &str) -> (Shape, &str) {
    let text = &line[BULLET.find(line).map_or(0, |bullet| bullet.end())..];
    let Some(found) = BOX.captures(text) else { return (Shape::Item, text) };
    let title = &text[found[0].len()..];
    // `[x](url)` and `[x][1]` are links.
    if title.starts_with(['(', '[']) && found.name("star").is_none() {
        return (Shape::Item, text);
    }
    let [is_ticked, is_optional] = ["tick", "star"].map(|name| found.name(name).is_some());
    (Shape::Box { is_ticked, is_optional }, title)
}

fn bold_line_level(line: &str) -> Option<u8> {
    let (number, _) = title::split_number(line)?;
    let is_bold = line.starts_with("**");
    match number.unit {
        Unit::Phase if is_bold => Some(DEEPEST_HEADING + 1),
        Unit::Task | Unit::Id if is_bold => Some(DEEPEST_HEADING + 2),
        Unit::Step if is_bold => Some(DEEPEST_HEADING + 3),
        _ => None,
    }
}

/// The text with the fences inside each ` ```markdown ` block blanked, and every offset unchanged.
///
/// Plans quote whole READMEs this way. To Markdown the first inner block's end closes the outer
/// one, and the README's headings and boxes would become the plan's.
fn without_nested_fences(text: &str) -> Cow<'_, str> {
    let mut result = Cow::Borrowed(text);
    // The outer fence's length, and whether it quotes Markdown.
    let mut outer = None;
    let mut inner = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let at = offset + indent(line);
        offset += line.len();
        let language = line.trim_ascii().trim_start_matches('`');
        let length = line.trim_ascii().len() - language.len();
        if length < 3 || language.contains('`') {
            continue;
        }
        let is_in_inner = inner.len() % 2 == 1;
        match outer {
            None => outer = Some((length, matches!(language, "markdown" | "md"))),
            Some((outer_length, _)) if length < outer_length => {}
            Some((_, true)) if is_in_inner == language.is_empty() => inner.push(at),
            Some(_) if language.is_empty() => {
                outer = None;
                for at in inner.drain(..) {
                    result.to_mut().replace_range(at..at + 3, "...");
                }
            }
            // Two blocks began in a row, so the fences do not nest as supposed.
            Some(_) if is_in_inner => {
                inner.clear();
                outer = Some((length, false));
            }
            Some(_) => {}
        }
    }
    result
}
