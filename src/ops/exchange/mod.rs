//! Import and export.

mod export;
mod import;

pub use export::{Exported, Story, export, stories};
pub use import::{Imported, Options, Origin, import};
