//! `git board`: a task tracker whose status is written by what observed the outcome.
//!
//! The command line is the supported interface. This library's items may change in any release.

pub mod agent;
pub mod attribution;
pub mod checkout;
pub mod cli;
mod disk;
pub mod env;
pub mod error;
pub mod evidence;
pub mod exchange;
mod files;
pub mod fleet;
pub mod forge;
pub mod git;
pub mod guard;
pub mod hooks;
pub mod input;
pub mod landing;
mod launch;
pub mod mcp;
pub mod model;
pub mod observe;
pub mod ops;
mod output;
pub mod project;
pub mod queue;
mod render;
pub mod stats;
pub mod store;
pub mod sync;
pub mod tui;
pub mod web;
