//! How the runner of `git board work` runs an agent, and when it takes another card.
//!
//! `ops/work` has the runner itself.

pub mod agent;
pub mod command;
pub mod pace;
pub mod process;
pub mod setbacks;
pub mod tree;
