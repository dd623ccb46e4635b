//! Parsing a Markdown plan into tasks, with their nesting, order and settings.
//!
//! | Pass | What it does |
//! |---|---|
//! | `outline` | Lists every heading and list item. |
//! | `select` | Tells the plan's [`Style`], and picks the tasks and the headings over them. |
//! | `build` | Gives each its parent, title, body, settings and tick. |
//! | `stated`, `order` | Find what each follows, from the plan's words and from its layout. |
//! | `resolve` | Makes keys and blockers, and hands settings down from parents to children. |
//!
//! For example:
//!
//! ```text
//! # Launch                            the only top-level heading: the title, and so no item
//! ## Storage (label: db)              item 0
//! 1. [x] Add the table                item 1: parent 0, label db
//! 2. [ ] Migrate                      item 2: parent 0, label db, after 1 as the list is numbered
//! ## Notes                            no box is under it, and so no item
//! ## Release                          item 3
//! - [ ] Announce (after: Storage)     item 4: parent 3, after 1 and 2, the boxes under Storage
//! ```

mod build;
mod node;
mod order;
mod outline;
mod pattern;
mod references;
mod resolve;
mod select;
mod settings;
mod stated;
mod title;
mod unplaced;

use std::collections::{HashMap, HashSet};

use node::Node;
pub use node::{Plan, PlanItem, Problem, Style};
pub use order::rounds;
use outline::{Outline, Shape};
use select::Role;
pub use title::{Wording, normal};

/// The `worktree` of a plan's events, which tells them from the events that people wrote.
pub const MARK: &str = "plan";

/// Bytes in a plan.
pub const LIMIT: usize = 4 << 20;

/// Reads a plan. `keys` are those of the cards that it has already: a box that has a card stays one.
pub fn parse(text: &str, keys: &[&str]) -> Result<Plan, Problem> {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ");
    let outline = Outline::read(&text);
    let mut warnings = Vec::new();
    let (style, mut roles) = choose_roles(&outline, keys);
    for (block, role) in outline.blocks.iter().zip(&mut roles) {
        if block.title.is_empty() && *role == Role::Task {
            warnings.push((block.lines.start + 1, "the box has no text, so it is left out".into()));
            *role = Role::Text;
        } else if block.title.starts_with("= ") && *role == Role::Task {
            warnings.push((block.lines.start + 1, "the box is a legend, so it is left out".into()));
            *role = Role::Text;
        }
    }
    let mut nodes = build::nodes(&outline, &roles, style)?;
    // The title hands down its settings like any heading, and is no card.
    let first = usize::from(nodes.first().is_some_and(|node| Some(node.block) == outline.title));
    if style == Style::Checklist {
        resolve::link_waits(&mut nodes, first)?;
        order::of_checklist(&outline, &mut nodes);
    } else {
        let stated = stated::read(&outline, &nodes, first)?;
        warnings.extend(order::infer(&outline, &mut nodes, stated)?);
    }
    resolve::resolve(&mut nodes, first, style)?;

    warnings.extend(unplaced::warnings(&outline, &nodes, style));
    for node in &mut nodes[first..] {
        build::fit(node, style);
        warnings.extend(node.warnings.drain(..).map(|warning| (node.item.line, warning)));
    }
    warnings.sort();
    warnings.dedup();
    let renumber = |Node { item, .. }| PlanItem {
        parent: item.parent.and_then(|parent| parent.checked_sub(first)),
        follows: item.follows.iter().map(|blocker| blocker - first).collect(),
        after: item.after.iter().map(|blocker| blocker - first).collect(),
        ..item
    };
    Ok(Plan { style, items: nodes.into_iter().skip(first).map(renumber).collect(), warnings })
}

/// The lines of a plan that are no task's: its goal, its notes and its headings. In a checklist
/// they include the text under the boxes.
pub fn prose(text: &str) -> Vec<&str> {
    let plan = parse(text, &[]).unwrap_or_default();
    let mut lines: Vec<_> = text.lines().collect();
    for task in plan.items.iter().filter(|item| !item.is_heading) {
        let last = if plan.style == Style::Checklist { task.line } else { task.last_line };
        lines.iter_mut().take(last).skip(task.line - 1).for_each(|line| *line = "");
    }
    lines.retain(|line| !line.trim().is_empty());
    lines
}

fn choose_roles(outline: &Outline<'_>, keys: &[&str]) -> (Style, Vec<Role>) {
    let (style, mut roles) = select::select(outline, false);
    if style == Style::Checklist {
        return if keep_listed_tasks(outline, &mut roles, keys) {
            (Style::Lists, roles)
        } else {
            (style, roles)
        };
    }
    let checklist = select::checklist(outline);
    if is_written_as_checklist(outline, &checklist) {
        return (Style::Checklist, checklist);
    }
    if drops_a_card(outline, &roles, keys) {
        (_, roles) = select::select(outline, true);
    }
    keep_listed_tasks(outline, &mut roles, keys);
    (style, roles)
}

/// Makes tasks of the plain items in each list where one has one of the keys, and says whether any
/// was mere text. A plain list is ticked by giving an item a box, which must not hide the others.
fn keep_listed_tasks(outline: &Outline<'_>, roles: &mut [Role], keys: &[&str]) -> bool {
    let keys: HashSet<_> = keys.iter().map(|key| normal(key)).collect();
    let in_task = outline.within(|n| roles[n] == Role::Task);
    let items: Vec<_> = (0..roles.len())
        .filter(|&n| {
            outline.blocks[n].shape == Shape::Item && outline.is_in_section(n) && !in_task[n]
        })
        .collect();
    let boxes: HashSet<_> = outline
        .blocks
        .iter()
        .filter(|block| block.is_box())
        .map(|block| normal(block.title))
        .collect();
    let list_of = |n: usize| (outline.blocks[n].parent, outline.blocks[n].numbered_list);
    let has_card = |n: usize| {
        let title = normal(outline.blocks[n].title);
        keys.contains(&title) && !boxes.contains(&title)
    };
    let lists: HashSet<_> = items.iter().filter(|&&n| has_card(n)).map(|&n| list_of(n)).collect();
    if boxes.is_empty() || lists.is_empty() {
        return false;
    }
    items.into_iter().filter(|&n| lists.contains(&list_of(n))).for_each(|n| roles[n] = Role::Task);
    select::add_groups(outline, roles);
    true
}

/// Whether the author has used the settings of a checklist, and so means nothing more by numbers:
/// an `after` that names a title or an id, or any setting but a priority where no box is numbered.
fn is_written_as_checklist(outline: &Outline<'_>, roles: &[Role]) -> bool {
    let Ok(nodes) = build::nodes(outline, roles, Style::Checklist) else { return false };
    let has_numbered_boxes =
        outline.blocks.iter().any(|block| block.is_box() && block.number.is_some());
    let has_settings = |node: &Node| settings::has_own_setting(outline.blocks[node.block].title);
    resolve::waits_for_a_name(&nodes) || !has_numbered_boxes && nodes.iter().any(has_settings)
}

/// Whether a box that these roles make mere text has one of the keys.
fn drops_a_card(outline: &Outline<'_>, roles: &[Role], keys: &[&str]) -> bool {
    // A key is a title, or `Parent / Title` for a title that the plan has several times.
    let mut endings = HashSet::new();
    for key in keys.iter().map(|key| normal(key)) {
        endings.extend(key.rmatch_indices(" / ").take(3).map(|(at, _)| key[at + 3..].to_owned()));
        endings.insert(key);
    }
    let boxes = outline.blocks.iter().zip(roles).filter(|(block, _)| block.is_box());
    let mut counts = HashMap::<_, usize>::new();
    boxes.clone().for_each(|(block, _)| *counts.entry(normal(block.title)).or_default() += 1);
    boxes.filter(|(_, role)| **role == Role::Text).any(|(block, _)| {
        let title = normal(block.title);
        let parent = block.parent.map_or("", |parent| outline.blocks[parent].title);
        let key = if counts[&title] == 1 { title } else { format!("{} / {title}", normal(parent)) };
        endings.contains(&key)
    })
}
