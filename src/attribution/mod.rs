//! Which commits are a card's own work.
//!
//! They are all the commits of its branch, less those that are somebody else's:
//!
//! | Left out | Known from |
//! |---|---|
//! | What the trunk, another branch of a remote or another card had at `start` | `baseline`, recorded then |
//! | What another card has submitted, or made after it was started on the same branch | `other_cards` |
//! | What the card's earlier deliveries have | the board |
//! | What the trunk or another branch of a remote had before this worktree did | `arrivals` |
//! | Rebased copies of any of those | their author, author date and message |
//!
//! So a commit counts whichever tool made it, and in doubt. For example:
//!
//! ```text
//! git board start ID       on main; the baseline is recorded
//! git switch -c fix        a new branch and no commits yet, so the card follows to `fix` (`replay`)
//! git commit               makes A
//! git pull origin helper   brings H, which origin/helper had first
//! git commit               makes B
//! git rebase main          replaces A, H and B with A', H' and B'
//! ```
//!
//! No other branch has A', H' or B'. But H' has the authorship of H, so only A' and B' count.

mod arrivals;
mod baseline;
mod finder;

mod named;
mod other_cards;
mod other_claims;
mod replay;
mod scene;
mod sorting;
mod whereabouts;

pub use baseline::record_baseline;
pub use finder::{Attributed, WorkFinder};
pub use other_cards::sharers;
pub use other_claims::{has_contributed, is_claim, without_superseded_runs};
