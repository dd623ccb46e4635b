//! What is left of a piece of work, once the lines that landed unchanged are taken off.

use std::cell::OnceCell;

use super::likeness::NetTokens;
use crate::landing::lines::NetLines;

/// Some lines for each of the work's files, in their order.
#[derive(Clone, PartialEq)]
pub struct LinesByFile(pub Vec<NetLines>);

impl LinesByFile {
    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| ours.add(theirs));
    }

    pub fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| ours.subtract(theirs));
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(NetLines::is_empty)
    }

    /// Whether each file that this changes at all has the same change in `other`.
    pub fn is_some_files_of(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours.is_empty() || ours == theirs)
    }

    fn tokens(&self) -> NetTokens {
        let mut tokens = NetTokens::default();
        self.0.iter().for_each(|lines| tokens.add(lines));
        tokens
    }
}

/// The lines of the work that the trunk has not gained unchanged.
pub struct Remainder {
    pub lines: LinesByFile,
    /// The tokens of `lines`, once they have been needed.
    tokens: OnceCell<NetTokens>,
}

impl Remainder {
    pub fn new(lines: LinesByFile) -> Self {
        Self { lines, tokens: OnceCell::new() }
    }

    pub fn subtract(&mut self, landed: &LinesByFile) {
        self.lines.subtract(landed);
        self.tokens.take();
    }

    pub fn likeness(&self, lines: &LinesByFile) -> u32 {
        lines.tokens().likeness(self.tokens.get_or_init(|| self.lines.tokens()))
    }
}
