//! Has this work landed? Answered from history alone, with no board.
//!
//! [`Describer`] turns commits into a `Work`, with fingerprints. [`LandingFinder`] reads the trunk,
//! and runs a search for each piece of work. To learn how a search goes, start at `search/mod.rs`.
//!
//! Each module imports only from the rows below its own:
//!
//! | Modules | Subject |
//! |---|---|
//! | `finder` | Many questions, and one reading of the trunk |
//! | `search` | One piece of work, followed through that history |
//! | `edited` | Was it merged with edits? |
//! | `followed`, `sought`, `history` | One of its files; the work; the trunk |
//! | `mainline`, `describe` | The first-parent line; making a `Work` |
//! | `moves` | Are the removed lines somewhere else? |
//! | `step`, `lines` | One commit's change; the lines that a change adds and removes |
//! | `differ` | Texts, patches and fingerprints |
//! | `change`, `rename`, `revert` | Plain data and pure rules |

mod change;
mod describe;
mod differ;
mod edited;
mod finder;
mod followed;
mod history;
mod lines;
mod mainline;
mod moves;
mod rename;
mod revert;
mod search;
mod sought;
mod step;

pub use change::FileChange;
pub use describe::Describer;
pub use differ::Differ;
pub use finder::{LandingFinder, Question};
pub use revert::is_within_undo_window;
pub use search::incomplete;
pub use step::{Progress, TrunkStep};
