//! Which commits are a card's own work.

mod baseline;
mod finder;
mod history;
mod other_claims;

pub use baseline::record_baseline;
pub use finder::WorkFinder;
pub use other_claims::{has_contributed, is_claim, without_superseded_runs};
