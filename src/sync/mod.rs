//! Sharing a board: fetch, join, push.

pub mod background;
mod exchange;
mod link;
pub mod trunk;

pub use exchange::{Pulled, SyncReport, Syncer, unpublished};
pub use link::Link;
