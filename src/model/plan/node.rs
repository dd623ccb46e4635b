//! A plan and its items, during parsing and after it.

use serde::Serialize;

use super::title::Number;

/// How a plan writes its tasks, which decides what gives them an order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// Boxes under headings. Only `after` and numbered lists give an order.
    #[default]
    Checklist,
    /// Boxes such as `T001` or `1.1`, as spec-kit, Kiro and OpenSpec write them.
    NumberedTasks,
    /// Headings such as `Task 1`, whose steps are their bodies.
    TaskHeadings,
    /// Headings such as `Phase 1`, over boxes, lists or prose.
    Phases,
    /// Lists or numbered sections, with no boxes.
    Lists,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub style: Style,
    /// Parents come before their children.
    pub items: Vec<PlanItem>,
    /// What could not be placed or understood, by line.
    pub warnings: Vec<Problem>,
}

/// A task, or a heading with tasks under it. Each becomes a card.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlanItem {
    /// Finds the item's card when the plan is read again: its `id`, or else its title.
    ///
    /// It is spelt as in the plan, so that masking and redaction find the same text in the key as
    /// in the title. Compare keys in [`normal`](super::normal) form.
    pub key: String,
    pub title: String,
    pub body: String,
    /// Its number as written, such as `T012` or `Phase 2`.
    pub number: Option<String>,
    /// Its first line, counted from 1, and the last line of its body.
    pub line: usize,
    pub last_line: usize,
    /// It only groups its children, and has no work of its own.
    pub is_heading: bool,
    pub ticked: bool,
    pub priority: Option<u8>,
    pub labels: Vec<String>,
    pub scope: Vec<String>,
    /// An index into the plan's list of items, as is each of `follows` and `after`.
    pub parent: Option<usize>,
    /// The tasks and headings that the plan puts before this item itself.
    pub follows: Vec<usize>,
    /// The tasks that it waits for: those in `follows` or under them, and what its parent waits for.
    pub after: Vec<usize>,
}

/// An item that is still being parsed. Its indexes count the document's title too.
#[derive(Default)]
pub(super) struct Node {
    pub item: PlanItem,
    /// Its index in the outline.
    pub block: usize,
    pub number: Option<Number>,
    pub id: Option<String>,
    pub waits: Vec<Wait>,
    /// No other task waits for it, unless the plan says so.
    pub is_optional: bool,
    /// It is a list of checks, or has only those under it. It comes after its siblings.
    pub is_checks: bool,
    pub warnings: Vec<String>,
}

/// The value of an `after` setting, as written.
pub(super) struct Wait {
    pub names: String,
    /// It is spelt as the manual does. Otherwise it may be prose, as in `**After:** it is faster`.
    pub is_certain: bool,
}

/// The number of a line, and what is wrong there.
pub type Problem = (usize, String);

/// For each node, its children. The last entry lists the nodes that have no parent.
pub(super) fn children(nodes: &[Node]) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); nodes.len() + 1];
    for (n, node) in nodes.iter().enumerate() {
        children[node.item.parent.unwrap_or(nodes.len())].push(n);
    }
    children
}
