//! Following plans on the trunk: closing the planned cards that nobody worked on, and opening them again.

mod follow;
pub mod identity;
pub mod ticks;

pub use follow::{follow, follow_changed};
