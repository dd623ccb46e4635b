//! The third pass over a plan: each chosen block gets its parent, title, body, settings and tick.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::node::{self, Node, Problem, Style};
use super::outline::{Line, Outline, Shape, indent};
use super::pattern::pattern;
use super::select::Role;
use super::title::{self, Unit};
use crate::model::limits;
use crate::model::text::head;

/// Tasks and headings in a plan.
const MOST_ITEMS: usize = 100_000;

pattern!(STATUS_DONE =
    r"^[-* ]*status[*: ]+(?:✅|(?:✅[* ]*)?(?:done|completed?|implemented|shipped|merged)\b)"
    r"[* ]*(?:$|[.,;(]|- |—|–|✅|\d|(?:on|in|at) )"
);

pattern!(FOR_LATER = r"(?:^|[(:] *)(?:future|later|deferred|out of scope|post-mvp)\b");

/// A node for each block that has a role, in order.
pub(super) fn nodes(
    outline: &Outline<'_>,
    roles: &[Role],
    style: Style,
) -> Result<Vec<Node>, Problem> {
    let mut nodes = Vec::new();
    // For each block, its own node or else that of the nearest block around it.
    let mut node_of = Vec::<Option<usize>>::new();
    for (n, block) in outline.blocks.iter().enumerate() {
        let parent = block.parent.and_then(|parent| node_of[parent]);
        if roles[n] == Role::Text {
            node_of.push(parent);
            continue;
        }
        node_of.push(Some(nodes.len()));
        let mut node = Node { block: n, is_checks: roles[n] == Role::Checks, ..Node::default() };
        node.item.line = block.lines.start + 1;
        if nodes.len() == MOST_ITEMS {
            let problem = format!("the plan is over the limit of {MOST_ITEMS} boxes and headings");
            return Err((node.item.line, problem));
        }
        node.item.parent = parent;
        node.item.is_heading = roles[n] == Role::Group;
        node.is_optional = matches!(block.shape, Shape::Box { is_optional: true, .. });
        if style != Style::Checklist && outline.title != Some(n) {
            node.number.clone_from(&block.number);
            node.item.number = block.number.as_ref().map(|number| number.written.clone());
        }
        let title = match block.shape {
            Shape::Row => block.title.replace(" | ", "  "),
            _ => block.title.to_owned(),
        };
        let title = node.set_from_title(&title, style)?;
        let title = if style == Style::Checklist { title } else { title::without_bold(title) };
        node.item.title = title.nfc().collect();
        if node.item.is_heading && style != Style::Checklist && FOR_LATER.is_match(title) {
            let warning = "this seems to be meant for later, but `work` will take its cards unless you hold them";
            node.warnings.push(warning.into());
        }
        let body = body_lines(outline, roles, n, style);
        node.item.last_line = body.end;
        add_body(&mut node, &outline.lines[body], style)?;
        node.item.ticked = is_ticked(outline, &node, style);
        nodes.push(node);
    }
    if style != Style::Checklist {
        nest_by_number(&mut nodes);
    }
    settle_groups(outline, &mut nodes);
    Ok(nodes)
}

/// A body runs to the next card or heading. Outside a checklist, it includes its own subsections.
fn body_lines(outline: &Outline<'_>, roles: &[Role], n: usize, style: Style) -> Range<usize> {
    let ends_body = |&other: &usize| {
        let is_own = style != Style::Checklist && outline.descendants(n).contains(&other);
        roles[other] != Role::Text || outline.blocks[other].is_heading() && !is_own
    };
    let next = (n + 1..roles.len()).find(ends_body).unwrap_or(roles.len());
    let start = outline.blocks[n].lines.end;
    start..outline.first_line(next).max(start)
}

/// Takes the lines below a title as settings or as the body. Fenced code is never a setting, and
/// keeps its indentation relative to the fence. Outside a checklist, nested lists keep theirs too.
fn add_body(node: &mut Node, lines: &[Line<'_>], style: Style) -> Result<(), Problem> {
    let first = lines.iter().find(|line| !line.text.trim().is_empty());
    let margin = match style {
        Style::Checklist => usize::MAX,
        _ => first.map_or(0, |line| indent(line.text)),
    };
    for line in lines {
        if line.fence.is_none() {
            let is_second_blank = line.text.trim().is_empty() && node.item.body.ends_with("\n\n");
            if is_second_blank || node.set_from_line(line.text, style)? {
                continue;
            }
        }
        let cut = indent(line.text).min(line.fence.unwrap_or(margin));
        node.item.body += line.text[cut..].trim_end();
        node.item.body += "\n";
    }
    let body = node.item.body.trim();
    // A rule before the next section is not a part of this one.
    let rule = body.strip_suffix("---").filter(|rest| rest.is_empty() || rest.ends_with("\n\n"));
    node.item.body =
        rule.filter(|_| style != Style::Checklist).unwrap_or(body).trim_end().to_owned();
    Ok(())
}

/// A task with no box is ticked by a mark in its title, by its status, or by all the boxes in it.
fn is_ticked(outline: &Outline<'_>, node: &Node, style: Style) -> bool {
    let block = &outline.blocks[node.block];
    if let Shape::Box { is_ticked, .. } = block.shape {
        let is_struck_out = block.title.starts_with("~~") && block.title.ends_with("~~");
        return is_ticked || is_struck_out && style != Style::Checklist;
    }
    if style == Style::Checklist || outline.title == Some(node.block) {
        return false;
    }
    let ticks: Vec<_> =
        outline.descendants(node.block).filter_map(|n| outline.blocks[n].tick()).collect();
    let body = &outline.lines[block.lines.end..node.item.last_line];
    title::is_marked_done(block.title)
        || body.iter().any(|line| line.fence.is_none() && STATUS_DONE.is_match(line.text))
        || !node.item.is_heading && !ticks.is_empty() && !ticks.contains(&false)
}

/// Makes `2.1` a child of the task `2.` beside it, as Kiro means it, and says what such a parent is.
///
/// One with a required subtask only groups them. Otherwise it is the work itself
/// and its optional subtasks are its tests: they come after it, and so cannot be its children.
fn nest_by_number(nodes: &mut [Node]) {
    let mut tasks = HashMap::new();
    let mut divided = HashSet::new();
    let mut subtasks = Vec::new();
    for (n, node) in nodes.iter().enumerate().filter(|(_, node)| !node.item.is_heading) {
        let Some(number) = &node.number else { continue };
        let outer =
            number.value.rsplit_once('.').map(|(outer, _)| (node.item.parent, number.unit, outer));
        // With no `2.1` before it, `2.5` is a task that was put in between `2` and `3`.
        let is_first = number.value.ends_with(".1") || number.value.ends_with(".0");
        let beside = outer.and_then(|outer| tasks.get(&outer).copied());
        let beside = beside.filter(|&parent| is_first || divided.contains(&parent));
        divided.extend(beside);
        let around = node.item.parent.filter(|&parent| !nodes[parent].item.is_heading);
        let is_numbered =
            |&parent: &usize| nodes[parent].number.is_some() && number.unit != Unit::Step;
        subtasks.extend(beside.or(around).filter(is_numbered).map(|parent| (n, parent)));
        tasks.insert((node.item.parent, number.unit, number.value.as_str()), n);
    }
    for &(n, parent) in &subtasks {
        nodes[n].is_optional |= nodes[parent].is_optional;
        let is_required = nodes[n].is_optional == nodes[parent].is_optional;
        nodes[parent].item.is_heading |= is_required;
    }
    for (n, parent) in subtasks {
        let outer = &nodes[parent].item;
        nodes[n].item.parent = if outer.is_heading { Some(parent) } else { outer.parent };
    }
}

/// A group marked as done ticks the items under it that have no box. Then a group is ticked, optional
/// or a list of checks if all its children are.
fn settle_groups(outline: &Outline<'_>, nodes: &mut [Node]) {
    for n in 0..nodes.len() {
        let is_in_ticked = nodes[n].item.parent.is_some_and(|parent| nodes[parent].item.ticked);
        if is_in_ticked && !outline.blocks[nodes[n].block].is_box() {
            nodes[n].item.ticked = true;
        }
        if nodes[n].is_optional {
            nodes[n].item.labels.push("optional".into());
        }
    }
    for (n, children) in node::children(nodes).iter().enumerate().take(nodes.len()).rev() {
        if nodes[n].item.is_heading {
            let all = |test: fn(&Node) -> bool| children.iter().all(|&child| test(&nodes[child]));
            let is_ticked = all(|child| child.item.ticked);
            let is_optional = all(|child| child.is_optional);
            nodes[n].is_checks = all(|child| child.is_checks);
            nodes[n].is_optional = is_optional;
            nodes[n].item.ticked = is_ticked;
        }
    }
}

/// Fits an item into a card, once its key is made: a long line becomes a title and a body.
pub(super) fn fit(node: &mut Node, style: Style) {
    const LONG_TITLE: usize = 200;
    let item = &mut node.item;
    let longest = if style == Style::Checklist { limits::TITLE } else { LONG_TITLE };
    if item.title.len() > longest {
        item.body = format!("{}\n{}", item.title, item.body).trim_end().to_owned();
        item.title = title::shortened(&item.title);
    }
    if item.body.len() > limits::TEXT && style != Style::Checklist {
        let ending = "\n\nThe rest is in the plan.";
        let start = head(&item.body, limits::TEXT - ending.len());
        // A cut between paragraphs leaves no part of a key, which the masker would not know.
        item.body.truncate(start.rfind("\n\n").unwrap_or(0));
        item.body += ending;
        node.warnings.push("the text is too long for a card, which has only its start".into());
    }
}
