//! One heading or box of a plan, during parsing and after it.

use unicode_normalization::UnicodeNormalization;

use crate::model::text::one_line;

/// A box, or a heading with boxes under it. Each becomes a card.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlanItem {
    /// Finds the item's card when the plan is read again: its `id`, or else its title.
    ///
    /// It is spelt as in the plan, so that masking and redaction find the same text in the key as
    /// in the title. Compare keys in [`normal`] form.
    pub key: String,
    pub title: String,
    pub body: String,
    pub line: usize,
    pub is_heading: bool,
    pub ticked: bool,
    pub priority: Option<u8>,
    pub labels: Vec<String>,
    pub scope: Vec<String>,
    /// An index into the plan's list of items, as is each of `after`.
    pub parent: Option<usize>,
    pub after: Vec<usize>,
    /// A warning about text that looks like a setting and was not read as one.
    pub warning: Option<String>,
}

/// An item that is still being parsed. Its indexes count all the nodes, even those to be left out.
#[derive(Default)]
pub(super) struct Node {
    pub item: PlanItem,
    /// A heading's level. None for a box.
    pub level: Option<u8>,
    pub id: Option<String>,
    /// The values of its `after` settings, as written.
    pub waits: Vec<String>,
}

impl Node {
    pub fn is_box(&self) -> bool {
        self.level.is_none()
    }
}

/// The number of a line, and what is wrong there.
pub type Problem = (usize, String);

/// A name without regard to its spacing, emphasis, case and Unicode form.
pub fn normal(text: &str) -> String {
    one_line(&text.replace(['`', '*'], "")).to_lowercase().nfc().collect()
}
