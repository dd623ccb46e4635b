//! Sharing a board: fetch, join, push.

pub mod background;
mod exchange;
mod link;

pub use exchange::{SyncReport, Syncer, unpublished};
pub use link::Link;
