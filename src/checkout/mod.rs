//! Every checkout that we make: those in which gates run, and the worktrees of cards.
//!
//! A gate's [`Checkout`] is kept between uses, so that builds in it are warm. A card's worktree is
//! made by [`add_worktree`], and starts with the caches of a finished one, from [`Spares`]. Both
//! are readied by the policy's `setup`.

mod cargo;
mod gate;
mod hint;
mod included;
mod pool;
mod setup;
mod spares;
mod suggest;
mod untracked;
mod worktree;

pub use gate::Checkout;
pub use hint::missing_dependencies;
pub use pool::{expire, remove_all};
pub use spares::Spares;
pub use suggest::{suggested_gate, suggested_setup};
pub use worktree::{Loss, NewWorktree, add_worktree, loss, note_reports, set_up_worktree};
