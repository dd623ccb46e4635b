//! Which commits are a card's own work.
//!
//! They are all the commits of its branch, less those that are somebody else's:
//!
//! | Left out | Known from |
//! |---|---|
//! | What the trunk, another branch of a remote or another card had at `start` | `baseline`, recorded then |
//! | What another card has submitted | `other_cards` |
//! | What the worktree made for another of its cards | `neighbours` |
//! | What the card's earlier deliveries have | the board |
//! | What the trunk or another branch of a remote had before this worktree did | `incoming` |
//! | Rewritten copies of any of those | `seen` |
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
//! No other branch has A', H' or B'. But H' is a copy of H, so only A' and B' count.

mod baseline;
mod checked_out;
mod choices;
mod claimed_card;
mod finder;
mod incoming;
mod location;
mod named;
mod neighbours;
mod other_branches;
mod other_cards;
mod other_claims;
mod replay;
mod seen;
mod sorting;

pub use baseline::record_baseline;
pub use choices::Choices;
pub use finder::WorkFinder;
pub use other_cards::sharers;
pub use other_claims::{has_contributed, is_claim, without_superseded_runs};
