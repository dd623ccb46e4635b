//! Import and export.

mod export;
mod import;

pub use export::{CardWithEvents, Exported, export, map_cards};
pub use import::{ImportSource, Imported, Options, import};
