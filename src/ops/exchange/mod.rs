//! Import and export.

mod export;
mod github;
mod import;

pub use export::{CardWithEvents, Exported, export, map_cards};
pub use import::{ImportSource, Imported, Options, import};
