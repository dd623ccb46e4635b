//! Every checkout that we make: those in which gates run, and the worktrees of cards.
//!
//! A gate's [`Checkout`] is kept between uses, so that builds in it are warm.

mod gate;
mod hint;
mod pool;
mod setup;
mod untracked;

pub use gate::Checkout;
pub use hint::missing_dependencies;
pub use pool::{expire, remove_all};
