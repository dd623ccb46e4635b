//! What should an audit record about one piece of work?
//!
//! This is the only rule that makes a card `done`, `landed` or `reverted`. [`decide`] answers in
//! two parts. First, where is the work: history says (`history.rs`), and the forge may settle what
//! history leaves open (`forge.rs`). Second, if it is on the trunk, what does it lack
//! ([`confirmation`](super::confirmation)).

mod decide;
mod facts;
mod forge;
mod history;
mod sighting;
#[cfg(test)]
mod tests;

pub use decide::{Decision, NewObservation, Outcome, decide};
pub use facts::{Facts, ForgeAnswer, Prior, PullFacts, Subject};
pub use forge::is_open_to_forge;
