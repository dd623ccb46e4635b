//! Worktrees for cards: making one, moving one up to the trunk, and pruning those that are finished.

mod align;
mod prune;
mod seat;

pub use align::{Aligned, align};
pub use prune::{Pruned, prune};
pub(super) use seat::Seat;

use crate::audit::Trunk;
use crate::error::{Code, Error, Result};
use crate::git::Oid;

/// The branches that `start --worktree` makes begin with this.
const PREFIX: &str = "card/";

/// The id in the name of a branch that `start --worktree` made.
pub(super) fn card_of(branch: &str) -> Option<&str> {
    branch.strip_prefix(PREFIX)?.get(..10)
}

fn tip(trunk: Option<&Trunk>) -> Result<Oid> {
    let trunk = trunk.ok_or_else(Trunk::missing)?;
    trunk.tip.ok_or_else(|| {
        Error::new(Code::NoTrunk, format!("the trunk, {}, has no commit here", trunk.name()))
            .hint("commit or fetch it first")
    })
}
