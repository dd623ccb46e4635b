//! The last pass over a plan: each item gets its key, its blockers, and what it inherits.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::node::{Node, PlanItem, Problem, normal};
use crate::model::limits;

/// Bytes of keys, labels, globs and links, once each item has what it inherits and waits for.
const MOST_EXPANDED: usize = 32 << 20;
/// What a link counts for, and a label or a glob beyond its text.
const ENTRY_BYTES: usize = 16;

/// The size of the plan as expanded so far. Inheritance multiplies, so a small plan can be too big.
#[derive(Default)]
struct ExpandedSize(usize);

impl ExpandedSize {
    fn add(&mut self, line: usize, bytes: usize) -> Result<(), Problem> {
        self.0 += bytes;
        if self.0 > MOST_EXPANDED {
            let what = "plan, with what its items inherit and wait for,";
            return Err((line, limits::too_large(what, MOST_EXPANDED).message));
        }
        Ok(())
    }
}

/// The nodes that have each title or id, in [`normal`] form.
type Names = HashMap<String, Vec<usize>>;

/// Completes the nodes at the indexes `kept`, which lists parents before their children.
pub(super) fn resolve(nodes: &mut [Node], kept: &[usize]) -> Result<(), Problem> {
    let names = names(nodes, kept);
    let mut size = ExpandedSize::default();
    assign_keys(nodes, kept, &names, &mut size)?;
    let boxes = boxes_under(nodes, kept);
    for &n in kept {
        let (earlier, rest) = nodes.split_at_mut(n);
        let Node { item, waits, .. } = &mut rest[0];
        let line = item.line;
        for name in waits.iter().flat_map(|wait| split_names(wait, &names)) {
            let blockers = &boxes[find(name, &names).map_err(|problem| (line, problem))?];
            size.add(line, ENTRY_BYTES * blockers.len())?;
            item.after.extend(blockers);
        }
        if let Some(parent) = item.parent {
            let parent = &earlier[parent].item;
            inherit(item, parent);
            size.add(line, ENTRY_BYTES * parent.after.len())?;
        }
        let entries = item.labels.iter().chain(&item.scope);
        size.add(line, entries.map(|text| ENTRY_BYTES + text.len()).sum())?;
        item.after.sort_unstable();
        item.after.dedup();
        limits::entries("blockers", item.after.len()).map_err(|error| (line, error.message))?;
    }
    Ok(())
}

fn names(nodes: &[Node], kept: &[usize]) -> Names {
    let mut names = Names::new();
    for &n in kept {
        for name in nodes[n].id.iter().chain([&nodes[n].item.title]) {
            names.entry(normal(name)).or_default().push(n);
        }
    }
    names.values_mut().for_each(Vec::dedup);
    names
}

/// A key is the item's id, or else its title. A title that several items have follows its parent's
/// key, as in `Server / Test it`.
fn assign_keys(
    nodes: &mut [Node],
    kept: &[usize],
    names: &Names,
    size: &mut ExpandedSize,
) -> Result<(), Problem> {
    let mut line_of_key = HashMap::new();
    for &n in kept {
        let PlanItem { ref title, line, parent, .. } = nodes[n].item;
        limits::short("title", title, limits::TITLE).map_err(|error| (line, error.message))?;
        let key = match (&nodes[n].id, parent) {
            (Some(id), _) => id.trim_matches(['`', '*']).nfc().collect(),
            (None, Some(parent)) if names[&normal(title)].len() > 1 => {
                format!("{} / {title}", nodes[parent].item.key)
            }
            (None, _) => title.clone(),
        };
        size.add(line, key.len())?;
        if let Some(other) = line_of_key.insert(normal(&key), line) {
            let problem =
                format!("this is the same as line {other}; tell them apart with (id: NAME)");
            return Err((line, problem));
        }
        nodes[n].item.key = key;
    }
    Ok(())
}

/// For each node, what waiting for it means: a box itself, or all the boxes under a heading.
fn boxes_under(nodes: &[Node], kept: &[usize]) -> Vec<Vec<usize>> {
    let mut boxes = vec![Vec::new(); nodes.len()];
    for &n in kept.iter().rev() {
        if nodes[n].is_box() {
            boxes[n] = vec![n];
        }
        if let Some(parent) = nodes[n].item.parent {
            let under = boxes[n].clone();
            boxes[parent].extend(under);
        }
    }
    boxes
}

/// The names in an `after` setting. Commas separate them, unless the whole is one item's name.
fn split_names<'a>(value: &'a str, names: &Names) -> Vec<&'a str> {
    if names.contains_key(&normal(value)) { vec![value] } else { value.split(',').collect() }
}

fn find(name: &str, names: &Names) -> Result<usize, String> {
    let name = name.trim();
    match names.get(&normal(name)).map(Vec::as_slice) {
        Some(&[only]) => Ok(only),
        Some(_) => Err(format!("several items are called {name:?}; give one an (id: NAME)")),
        None => Err(format!("no item is called {name:?}")),
    }
}

/// Blockers and labels add to the parent's. A priority or a scope replaces the parent's.
fn inherit(item: &mut PlanItem, parent: &PlanItem) {
    item.after.extend(&parent.after);
    item.labels.extend_from_slice(&parent.labels);
    item.priority = item.priority.or(parent.priority);
    if item.scope.is_empty() {
        item.scope.clone_from(&parent.scope);
    }
}
