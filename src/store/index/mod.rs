//! The index: the fold's result in SQLite. Derived from the log, and disposable.

mod audit_queue;
mod database;
pub mod dump;
mod errors;
pub mod facts;
mod list;
mod marks;
mod ready;
mod replay;
mod search;
mod view;
mod writer;

pub use audit_queue::Queued;
pub use database::Index;
use errors::{damaged, from_json, to_json};
pub use list::{CardList, Filter, Listed};
pub use marks::Mark;
pub use view::{EventStatus, Record, View};
pub use writer::Writer;
