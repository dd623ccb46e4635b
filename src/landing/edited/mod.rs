//! For work that was not found: looking for a trunk commit that seems to be an edited copy of it.
//!
//! With the work's commits, changes are compared by their tokens. Without them, only fingerprints
//! and sizes are known. Either way the result is a guess for a person to check, and never a verdict.

mod by_fingerprints;
mod by_tokens;
mod find;
mod likeness;
mod remainder;
mod subject;

pub use find::find_edited_copy;
