//! Gathering the facts for a card's verdict.

mod facts;
mod waits;

pub use facts::{Judged, verdict};
pub(super) use facts::{judge, tested_tree};
