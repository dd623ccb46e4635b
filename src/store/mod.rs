//! The log under `refs/board/`, the compare-and-swap that guards it, and the index that reads it.

mod board_ref;
mod copies;
mod epoch;
mod index;
mod join;
pub mod local;
mod lock;
mod log;
mod opened;
mod outgoing;
mod replace;
mod sightings;
mod swap;
mod transaction;

pub use board_ref::{BoardRef, KEPT};
pub use epoch::{HeldChoice, Keep, NextEpoch, Redaction, Theirs};
pub use index::{
    Assignee, CardList, CardSet, EventFilter, EventStatus, Filter, Listed, Mark, Queued, Record,
    UNDEFERRED_CONFIRMATIONS, View, dump, facts,
};
pub use join::Joined;
pub use lock::Lock;
pub use log::FoldProgress;
pub use opened::Store;
pub use transaction::{Author, Transaction};
