//! Worktrees for cards: making one, moving one up to the trunk, and pruning those that are
//! finished.

mod align;
mod pending;
mod prune;

pub use align::{Aligned, align};
pub(super) use pending::PendingWorktree;
pub use prune::{Pruned, prune};
