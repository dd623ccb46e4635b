//! Claiming a card. On a shared board, the remote's compare-and-swap picks the winner.

mod choose;
mod claim;
mod race;
mod resume;
mod stack;
mod wait;

pub(super) use claim::Claimant;
pub use race::{Options, Started, Target, start};
pub use wait::patiently;
