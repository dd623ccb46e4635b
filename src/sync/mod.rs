//! Sharing a board: fetch, join, push.

pub mod background;
pub mod consent;
pub mod destinations;
mod exchange;
mod link;
mod outdated;
pub mod trunk;

pub use exchange::{Pulled, SyncReport, Syncer, unpublished};
pub use link::{Agreed, Asked, Link};
pub use outdated::drop_outdated_copies;
