//! The index: the fold's result in SQLite. It is derived from the log, and can be deleted at any
//! time.
//!
//! A [`View`] reads it and a [`Writer`] folds events into it; each file here adds methods to one of
//! them. `schema.sql` describes the tables. In the queries, a `+` before a column keeps SQLite from
//! choosing that column's index.

mod audit_queue;
mod bulk;
mod caches;
mod card_rows;
mod cards;
mod commits;
mod cycles;
mod database;
mod decoded;
pub mod dump;
mod errors;
mod event_filter;
mod event_places;
mod events;
pub mod facts;
mod filter;
mod labels;
mod list;
mod marks;
#[cfg(test)]
mod plans;
mod ready;
mod replay;
mod search;
mod sets;
mod spool;
mod touches;
mod view;
mod walk;
mod writer;

pub use audit_queue::{Queued, UNDEFERRED_CONFIRMATIONS};
pub use database::Index;
use errors::{damaged, from_json, to_json};
pub use event_filter::EventFilter;
pub use events::{EventStatus, Record};
pub use filter::{Assignee, Filter};
pub use list::{CardList, Listed};
pub use marks::Mark;
pub use sets::CardSet;
pub use view::View;
pub use writer::Writer;
