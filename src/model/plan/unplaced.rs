//! Warnings about what looks like a task and is on no card.

use std::collections::HashSet;

use super::node::{Node, Problem, Style};
use super::outline::{self, Outline, Shape};
use super::pattern::pattern;
use super::select::{announces_tasks, announces_work, is_named_by_number, is_surely_notes};
use super::title::{self, Unit};

pattern!(STRAY_BOX = r"^[ \t>]*(?:(?:[-*+|]|\d+[.)]|•|–)[ \t]*)?(?:\[[ x~-]\]|☐|☑|☒)|\| *\[[ x]\]");

/// The first line of each list that a numbered list of tasks follows in the same section.
fn bullets_before_tasks(
    outline: &Outline<'_>,
    cards: &HashSet<usize>,
) -> impl Iterator<Item = usize> {
    let items =
        || outline.blocks.iter().enumerate().filter(|(_, block)| block.shape == Shape::Item);
    let with_tasks: HashSet<_> =
        items().filter(|(n, _)| cards.contains(n)).map(|(_, block)| block.parent).collect();
    let mut seen = HashSet::new();
    let firsts = items().filter(move |(_, block)| seen.insert(block.parent));
    let unplaced =
        firsts.filter(move |(n, block)| !cards.contains(n) && with_tasks.contains(&block.parent));
    unplaced.map(|(_, block)| block.lines.start)
}

pub(super) fn warnings(outline: &Outline<'_>, nodes: &[Node], style: Style) -> Vec<Problem> {
    let mut in_task = vec![false; outline.lines.len()];
    for node in nodes.iter().filter(|node| !node.item.is_heading) {
        // Whatever follows a list item is in its body only for want of a better place.
        if outline.blocks[node.block].begins_section() {
            in_task[node.item.line - 1..node.item.last_line].fill(true);
        }
    }
    let cards: HashSet<_> = nodes.iter().map(|node| node.block).collect();
    let numbers = cards.iter().filter_map(|&n| outline.blocks[n].number.as_ref());
    let numbers: HashSet<_> = numbers.map(|number| (number.unit, number.value.clone())).collect();
    let is_new = |number: &title::Number| !numbers.contains(&(number.unit, number.value.clone()));
    let has_cards = outline.containing(|n| cards.contains(&n));
    let boxed = cards.iter().map(|&n| &outline.blocks[n]).filter(|block| block.is_box());
    let lists_with_boxes: HashSet<_> =
        boxed.map(|block| block.numbered_list).filter(Option::is_some).collect();
    let mut warnings = Vec::new();
    if style == Style::Lists {
        let lines = bullets_before_tasks(outline, &cards).map(|line| line + 1);
        warnings
            .extend(lines.map(|line| (line, "this list is read as notes, not as tasks".into())));
    }
    for (n, block) in outline.blocks.iter().enumerate() {
        let line = block.lines.start;
        if cards.contains(&n) || in_task[line] || outline.title == Some(n) {
            continue;
        }
        let is_beside_box =
            block.shape == Shape::Item && lists_with_boxes.contains(&block.numbered_list);
        if is_beside_box && !has_cards[n] {
            warnings.push((line + 1, "this item has no box, so it is not read as a task".into()));
        }
        let may_be_work = || match style {
            Style::Lists => !is_surely_notes(block),
            Style::Checklist | Style::Phases => announces_work(block),
            Style::NumberedTasks | Style::TaskHeadings => announces_tasks(block),
        };
        let is_id = block.unit() == Some(Unit::Id);
        let has_list = || {
            block.is_heading()
                && outline.children(n).any(|child| outline.blocks[child].shape == Shape::Item)
        };
        let is_numbered =
            block.is_heading() && is_named_by_number(block) || is_id && style != Style::Checklist;
        if let Some(number) = block.number.as_ref().filter(|number| is_numbered && is_new(number)) {
            warnings.push((line + 1, format!("{} is not read as a task", number.written)));
        } else if !has_cards[n] && !is_numbered && has_list() && may_be_work() {
            warnings.push((
                line + 1,
                "the list under this heading is read as notes, not as tasks".into(),
            ));
        }
    }

    let boxes: HashSet<_> = outline
        .blocks
        .iter()
        .filter(|block| block.is_box())
        .map(|block| block.lines.start)
        .collect();
    let mut is_after_stray = false;
    for (n, line) in outline.lines.iter().enumerate() {
        let is_stray = line.fence.is_none()
            && !in_task[n]
            && !boxes.contains(&n)
            && STRAY_BOX.is_match(line.text);
        if is_stray && !is_after_stray {
            let warning =
                "this box does not begin a Markdown list item, so it is not read as a task";
            warnings.push((n + 1, warning.into()));
        }
        is_after_stray = is_stray;
        // A fence that was left open swallows the tasks after it.
        let heading = line.text.strip_prefix("##").map(|title| title.trim_start_matches('#'));
        let (shape, item) = outline::list_item(line.text);
        let title = heading.or(matches!(shape, Shape::Box { .. }).then_some(item));
        if let Some((number, _)) =
            title.filter(|_| line.fence.is_some()).and_then(title::split_number)
            && matches!(number.unit, Unit::Task | Unit::Id)
            && is_new(&number)
        {
            warnings.push((
                n + 1,
                format!("{} is inside a code block, so it is not read as a task", number.written),
            ));
        }
    }
    warnings
}
