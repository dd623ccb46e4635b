//! Coding agents: setting one up, answering its hooks, and running it with nobody watching.
//!
//! `programs` has one module for each agent. The rest is what they have in common.

mod headless;
mod hook;
mod patch;
pub mod payload;
mod programs;
mod reply;
mod setup;
mod worktrees;

pub use headless::headless;
pub use hook::{count_failure, hook};
pub use programs::{Name, PRIVATE_SETTINGS, settings_files};
pub use setup::{next_steps, setup};
