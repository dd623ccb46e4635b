//! What each item follows: what the plan states, and what its layout implies.
//!
//! Siblings form a sequence of batches, and each batch waits for the one before. For example:
//!
//! ```text
//! - [ ] T001 Make the table        a batch of one
//! - [ ] T002 [P] Add the index     follows T001
//! - [ ] T003 [P] Add the view      follows T001, in the batch of T002
//! - [ ] T004 Serve it              follows T002 and T003
//! ```

use std::collections::{HashMap, HashSet};

use super::node::{self, Node, PlanItem, Problem};
use super::outline::Outline;
use super::stated::{Link, Stated};
use super::title::{self, Unit};

/// Steps that the search for contradictions may take, over the whole plan.
const MOST_STEPS: usize = 20_000_000;

/// In a checklist, a box in a numbered list follows the box before it.
pub(super) fn of_checklist(outline: &Outline<'_>, nodes: &mut [Node]) {
    let mut last_in_list = HashMap::new();
    for (n, node) in nodes.iter_mut().enumerate() {
        if let Some(list) = outline.blocks[node.block].numbered_list {
            node.item.follows.extend(last_in_list.insert(list, n));
        }
    }
}

/// Adds the stated links, and then the implied ones that do not contradict them.
pub(super) fn infer(
    outline: &Outline<'_>,
    nodes: &mut [Node],
    stated: Stated,
) -> Result<Vec<Problem>, Problem> {
    let children = node::children(nodes);
    let implied = Layout::new(outline, nodes, &stated).implied(&children);
    let mut warnings = stated.warnings;
    let mut graph = Graph { nodes, children: &children, steps: 0 };
    // Most links point back, so going from the end leaves each search little to walk through.
    let mut links = stated.links;
    links.sort_by_key(|link| (link.blocker > link.waiter, std::cmp::Reverse(link.waiter)));
    for Link { waiter, blocker, line } in links {
        if !graph.is_nested(waiter, blocker) && !graph.try_link(waiter, blocker)? {
            let [waiter, blocker] = [waiter, blocker].map(|n| graph.nodes[n].item.line);
            let warning =
                format!("line {waiter} cannot wait for line {blocker}, which waits for it");
            warnings.push((line, warning));
        }
    }
    for (waiter, blockers) in implied.iter().enumerate().rev() {
        let mut blockers = blockers.clone();
        while let Some(blocker) = blockers.pop() {
            // The plan puts this one later, so the waiter takes its place in the sequence.
            if !graph.try_link(waiter, blocker)? {
                blockers.extend(&implied[blocker]);
            }
        }
    }
    Ok(warnings)
}

/// How a node stands to the sibling before it. Two in a row that are alike, and not `Alone`, are
/// one batch.
#[derive(Clone, Copy, PartialEq)]
enum Company {
    Alone,
    /// It is marked `[P]`.
    Parallel,
    /// It is a user story's phase. spec-kit makes those independent.
    Story,
    /// Nothing numbers it, or anything in it.
    Unnumbered,
}

struct Layout<'a> {
    nodes: &'a [Node],
    stated: &'a Stated,
    company: Vec<Company>,
    /// For each node, the stated sets of parallel nodes that it is in.
    sets: Vec<HashSet<usize>>,
}

impl<'a> Layout<'a> {
    fn new(outline: &Outline<'_>, nodes: &'a [Node], stated: &'a Stated) -> Self {
        let is_story = |node: &Node| {
            node.number.as_ref().is_some_and(|number| number.unit == Unit::Phase)
                && title::stories(&node.item.title).next().is_some()
        };
        // Stories that only a drawing puts in order are taken one by one.
        let are_stories_free = !stated.has_unread_drawing
            || stated.links.iter().any(|link| {
                is_story(&nodes[link.waiter]) && stated.complete.contains(&link.waiter)
            });
        let is_numbered = |node: &Node| {
            node.number.is_some() || outline.blocks[node.block].numbered_list.is_some()
        };
        let mut has_numbers: Vec<_> = nodes.iter().map(is_numbered).collect();
        for (n, node) in nodes.iter().enumerate().rev() {
            if let Some(parent) = node.item.parent {
                has_numbers[parent] |= has_numbers[n];
            }
        }
        let company = |(node, has_numbers): (&Node, bool)| {
            let block = &outline.blocks[node.block];
            if title::is_marked_parallel(block.title) {
                Company::Parallel
            } else if is_story(node) && are_stories_free {
                Company::Story
            } else if has_numbers {
                Company::Alone
            } else {
                Company::Unnumbered
            }
        };
        let mut sets = vec![HashSet::new(); nodes.len()];
        for (set, members) in stated.parallel.iter().enumerate() {
            members.iter().for_each(|&n| _ = sets[n].insert(set));
        }
        Self { nodes, stated, company: nodes.iter().zip(has_numbers).map(company).collect(), sets }
    }

    /// Whether `n` may run beside the batch, which is not empty.
    fn joins(&self, n: usize, batch: &[usize]) -> bool {
        let last = batch[batch.len() - 1];
        let is_alike = |other: usize| {
            self.company[n] != Company::Alone && self.company[n] == self.company[other]
        };
        let is_beside =
            |other: usize| is_alike(other) || !self.sets[n].is_disjoint(&self.sets[other]);
        is_beside(last) && is_beside(batch[0])
    }

    /// For each node, the siblings that its place puts before it.
    fn implied(&self, children: &[Vec<usize>]) -> Vec<Vec<usize>> {
        let mut implied = vec![Vec::new(); self.nodes.len()];
        for siblings in children {
            let (checks, work): (Vec<usize>, Vec<usize>) =
                siblings.iter().partition(|&&n| self.nodes[n].is_checks);
            // What the open batch waits for, the batch, and the siblings beside it with stated links.
            let (mut before, mut batch, mut placed) = (Vec::new(), Vec::<usize>::new(), Vec::new());
            let finished = |before: &[usize], batch: &[usize], placed: &[usize]| {
                [if batch.is_empty() { before } else { batch }, placed].concat()
            };
            for n in work {
                // A story is never before the foundation, whatever else it is said to need.
                if self.stated.complete.contains(&n) && self.company[n] != Company::Story {
                    placed.extend((!self.nodes[n].is_optional).then_some(n));
                    continue;
                }
                let joins = !batch.is_empty() && self.joins(n, &batch);
                if self.nodes[n].is_optional {
                    implied[n] =
                        if joins { before.clone() } else { finished(&before, &batch, &placed) };
                    continue;
                }
                if !joins {
                    before = finished(&before, &batch, &placed);
                    batch.clear();
                    placed.clear();
                }
                implied[n].clone_from(&before);
                batch.push(n);
            }
            checks.into_iter().for_each(|n| implied[n] = finished(&before, &batch, &placed));
        }
        implied
    }
}

/// The moment that a node's work begins, or that it ends.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Moment {
    Start(usize),
    End(usize),
}

struct Graph<'a> {
    nodes: &'a mut [Node],
    children: &'a [Vec<usize>],
    steps: usize,
}

impl Graph<'_> {
    /// Whether two nodes are the same, or one is under the other.
    fn is_nested(&self, a: usize, b: usize) -> bool {
        std::iter::successors(Some(a.max(b)), |&n| self.nodes[n].item.parent).any(|n| n == a.min(b))
    }

    /// Makes `waiter` follow `blocker`, unless the blocker cannot end before the waiter starts.
    fn try_link(&mut self, waiter: usize, blocker: usize) -> Result<bool, Problem> {
        let mut seen = HashSet::new();
        let mut moments = vec![Moment::End(blocker)];
        while let Some(moment) = moments.pop() {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                let problem =
                    "the plan's order is over the limit of what can be checked; split the plan";
                return Err((self.nodes[waiter].item.line, problem.into()));
            }
            match moment {
                _ if !seen.insert(moment) => {}
                Moment::Start(n) if n == waiter => return Ok(false),
                Moment::Start(n) => {
                    let item = &self.nodes[n].item;
                    moments.extend(item.parent.map(Moment::Start));
                    moments.extend(item.follows.iter().copied().map(Moment::End));
                }
                Moment::End(n) => {
                    moments.push(Moment::Start(n));
                    moments.extend(self.children[n].iter().copied().map(Moment::End));
                }
            }
        }
        self.nodes[waiter].item.follows.push(blocker);
        Ok(true)
    }
}

/// For each item, the earliest round in which it can be worked on, from 1, if each task takes one
/// round. A heading has none, and neither has an item that waits for a cycle.
pub fn rounds(items: &[PlanItem]) -> Vec<Option<usize>> {
    let mut waiters = vec![Vec::new(); items.len()];
    let mut waits: Vec<_> = items.iter().map(|item| item.after.len()).collect();
    for (n, item) in items.iter().enumerate() {
        item.after.iter().for_each(|&blocker| waiters[blocker].push(n));
        if let Some(parent) = item.parent {
            waiters[n].push(parent);
            waits[parent] += 1;
        }
    }
    let mut rounds = vec![None; items.len()];
    let mut latest = vec![0; items.len()];
    let mut ready: Vec<_> = (0..items.len()).filter(|&n| waits[n] == 0).collect();
    while let Some(n) = ready.pop() {
        rounds[n] = (!items[n].is_heading).then_some(latest[n] + 1);
        for &waiter in &waiters[n] {
            latest[waiter] = latest[waiter].max(rounds[n].unwrap_or(latest[n]));
            waits[waiter] -= 1;
            if waits[waiter] == 0 {
                ready.push(waiter);
            }
        }
    }
    rounds
}
