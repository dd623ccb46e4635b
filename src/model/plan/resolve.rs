//! The last pass over a plan: each item gets its key, its blockers, and what it inherits.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use unicode_normalization::UnicodeNormalization;

use super::node::{Node, PlanItem, Problem, Style, Wait};
use super::title::normal;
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

/// Turns the `after` settings of a checklist's nodes, from `first` on, into links.
pub(super) fn link_waits(nodes: &mut [Node], first: usize) -> Result<(), Problem> {
    let names = names(nodes, first);
    for Node { item, waits, warnings, .. } in &mut nodes[first..] {
        for wait in waits {
            match find_all(wait, &names) {
                Ok(blockers) => item.follows.extend(blockers),
                Err(problem) if wait.is_certain => return Err((item.line, problem)),
                Err(problem) => {
                    item.body =
                        format!("After: {}\n{}", wait.names, item.body).trim_end().to_owned();
                    warnings.push(format!("{problem}, so `After` stays in the body"));
                }
            }
        }
    }
    Ok(())
}

/// Whether some `after` setting names nodes by their titles or ids.
pub(super) fn waits_for_a_name(nodes: &[Node]) -> bool {
    let names = names(nodes, 0);
    nodes.iter().flat_map(|node| &node.waits).any(|wait| find_all(wait, &names).is_ok())
}

/// Completes the nodes from `first` on.
pub(super) fn resolve(nodes: &mut [Node], first: usize, style: Style) -> Result<(), Problem> {
    let mut size = ExpandedSize::default();
    assign_keys(nodes, first, style, &mut size)?;
    let tasks = tasks_under(nodes, &mut size)?;
    for n in first..nodes.len() {
        let (earlier, rest) = nodes.split_at_mut(n);
        let item = &mut rest[0].item;
        let line = item.line;
        item.follows.sort_unstable();
        item.follows.dedup();
        for &blocker in &item.follows {
            size.add(line, ENTRY_BYTES * tasks[blocker].len())?;
            item.after.extend(&tasks[blocker]);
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

fn names(nodes: &[Node], first: usize) -> Names {
    let mut names = Names::new();
    for (n, node) in nodes.iter().enumerate().skip(first) {
        for name in node.id.iter().chain([&node.item.title]) {
            names.entry(normal(name)).or_default().push(n);
        }
    }
    names.values_mut().for_each(Vec::dedup);
    names
}

/// A key is the item's id, or else its title. A title that several items have follows its parent's
/// key, as in `Server / Test it`, and then its count where that is not enough.
fn assign_keys(
    nodes: &mut [Node],
    first: usize,
    style: Style,
    size: &mut ExpandedSize,
) -> Result<(), Problem> {
    let names = names(nodes, first);
    // For each key, its first line and how often it has come.
    let mut seen = HashMap::new();
    for n in first..nodes.len() {
        let PlanItem { ref title, line, parent, .. } = nodes[n].item;
        if title.is_empty() {
            return Err((line, "the heading has no text".into()));
        }
        let mut key: String = match (&nodes[n].id, parent) {
            (Some(id), _) => id.trim_matches(['`', '*']).nfc().collect(),
            (None, Some(parent)) if names[&normal(title)].len() > 1 => {
                format!("{} / {title}", nodes[parent].item.key)
            }
            (None, _) => title.clone(),
        };
        size.add(line, key.len())?;
        while let Entry::Occupied(mut entry) = seen.entry(normal(&key)) {
            let (other, count) = entry.get_mut();
            let problem =
                format!("this is the same as line {other}; tell them apart with (id: NAME)");
            if nodes[n].id.is_some() && style == Style::Checklist {
                return Err((line, problem));
            }
            nodes[n].warnings.push(problem);
            *count += 1;
            key = format!("{key} ({count})");
        }
        seen.insert(normal(&key), (line, 1));
        nodes[n].item.key = key;
    }
    Ok(())
}

/// For each node, what waiting for it means: a task itself, or the required tasks under a heading.
fn tasks_under(nodes: &[Node], size: &mut ExpandedSize) -> Result<Vec<Vec<usize>>, Problem> {
    let mut tasks = vec![Vec::new(); nodes.len()];
    for (n, node) in nodes.iter().enumerate().rev() {
        if !node.item.is_heading {
            tasks[n] = vec![n];
        }
        if let Some(parent) =
            node.item.parent.filter(|&parent| nodes[parent].is_optional || !node.is_optional)
        {
            let under = tasks[n].clone();
            size.add(node.item.line, under.len())?;
            tasks[parent].extend(under);
        }
    }
    Ok(tasks)
}

/// The nodes that an `after` setting names. Commas separate them, unless the whole is one's name.
fn find_all(wait: &Wait, names: &Names) -> Result<Vec<usize>, String> {
    let is_one = names.contains_key(&normal(&wait.names));
    wait.names.split(|c| c == ',' && !is_one).map(|name| find(name, names)).collect()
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
