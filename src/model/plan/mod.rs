//! Parsing a Markdown plan: headings and checklists, with order and scope.
//!
//! There are three passes. `read` lists every heading and box with its own settings. [`parse`] then
//! picks those that become cards. `resolve` turns names into links, and hands settings down from
//! parents to children. For example:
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

mod node;
mod read;
mod resolve;
mod settings;

use std::collections::HashMap;

use node::Node;
pub use node::{PlanItem, Problem, normal};

/// The `worktree` of a plan's events, which tells them from the events that people wrote.
pub const MARK: &str = "plan";

/// Bytes in a plan.
pub const LIMIT: usize = 4 << 20;

/// The plan's items, parents before children.
pub fn parse(text: &str) -> Result<Vec<PlanItem>, Problem> {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ");
    let mut nodes = read::read_nodes(&text)?;
    let has_boxes = tick_headings(&mut nodes);
    let first_kept = usize::from(begins_with_title(&nodes));
    let kept: Vec<_> = (first_kept..nodes.len()).filter(|&n| has_boxes[n]).collect();
    resolve::resolve(&mut nodes, &kept)?;

    let new_index: HashMap<_, _> = kept.iter().enumerate().map(|(new, &old)| (old, new)).collect();
    let renumber = |item: &PlanItem| PlanItem {
        parent: item.parent.and_then(|parent| new_index.get(&parent).copied()),
        after: item.after.iter().map(|blocker| new_index[blocker]).collect(),
        body: item.body.trim().to_owned(),
        ..item.clone()
    };
    Ok(kept.iter().map(|&n| renumber(&nodes[n].item)).collect())
}

/// Ticks each heading whose children are all ticked. Returns, for each node, whether it is a box or
/// has one under it.
fn tick_headings(nodes: &mut [Node]) -> Vec<bool> {
    let mut has_boxes: Vec<_> = nodes.iter().map(Node::is_box).collect();
    // Children follow their parents, so going backwards settles each node before its parent.
    for n in (0..nodes.len()).rev() {
        let Some(parent) = nodes[n].item.parent.filter(|_| has_boxes[n]) else { continue };
        if !nodes[parent].is_box() {
            let are_later_children_ticked = nodes[parent].item.ticked || !has_boxes[parent];
            nodes[parent].item.ticked = nodes[n].item.ticked && are_later_children_ticked;
        }
        has_boxes[parent] = true;
    }
    has_boxes
}

/// Whether the first node is the document's only top-level heading.
fn begins_with_title(nodes: &[Node]) -> bool {
    let is_top_level = |node: &Node| node.level == Some(1);
    nodes.first().is_some_and(is_top_level) && !nodes[1..].iter().any(is_top_level)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_example_in_this_modules_documentation() {
        let plan = "# Launch\n## Storage (label: db)\n1. [x] Add the table\n2. [ ] Migrate\n\
                    ## Notes\n## Release\n- [ ] Announce (after: Storage)\n";
        let items = super::parse(plan).unwrap();
        let links: Vec<_> = items.iter().map(|item| (item.parent, &item.after[..])).collect();
        assert_eq!(
            links,
            [(None, &[][..]), (Some(0), &[]), (Some(0), &[1]), (None, &[]), (Some(3), &[1, 2])]
        );
        assert_eq!(items[2].labels, ["db"]);
    }
}
