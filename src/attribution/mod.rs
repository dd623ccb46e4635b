//! Which commits are a card's own work.

mod baseline;
mod finder;
mod rivals;
mod trail;

pub use baseline::record_baseline;
pub use finder::WorkFinder;
pub use rivals::{has_contributed, is_claim, without_rivals};
