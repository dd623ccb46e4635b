//! Worktrees for cards: making one, moving one up to the trunk, and pruning those that are
//! finished.

mod align;
mod branch;
mod finished;
mod pending;
mod place;
mod prune;
mod remote_branches;

pub use align::{Aligned, align};
pub(super) use branch::{BranchPlan, Occupant};
pub(super) use pending::PendingWorktree;
pub use place::folder;
pub(super) use place::{path_for, spares};
pub use prune::{Pruned, PrunedWorktree, prune};
pub use remote_branches::PrunedBranch;
