//! Gathering the facts for a card's verdict.

mod facts;
mod sharers;
mod trunk;
mod waits;

pub use facts::{Judged, verdict};
pub(super) use facts::{Onto, judge, judge_onto, tested_tree};
pub(super) use trunk::{red_run, red_run_in, red_run_of};
