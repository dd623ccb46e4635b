//! Which commits are a card's own work.
//!
//! The commit graph cannot say: a branch also has commits that were pulled or merged into it, or
//! that belong to a card below it in a stack. The worktree's reflog can. So `start` notes where
//! that reflog ends (`baseline`), `history` reads what was added to it since, and `finder` matches
//! the commits that were made there with those that the branch has now. For example:
//!
//! ```text
//! git board start ID      on main; the baseline is recorded
//! git switch -c fix       a new branch and no commits yet, so the card follows to `fix`
//! git commit              makes A
//! git pull . helper       brings H, which was not made here
//! git commit              makes B
//! git rebase main         replaces A, H and B with A', H' and B'
//! ```
//!
//! The reflog says that A and B were made here. Neither is on `fix` any longer, but A' and B' have
//! the same author, author date and message, so they are the card's work. H' is not.

mod baseline;
mod finder;
mod history;
mod other_claims;

pub use baseline::record_baseline;
pub use finder::WorkFinder;
pub use other_claims::{has_contributed, is_claim, without_superseded_runs};
