//! `git board`: a task tracker whose status is written by what observed the outcome.
//!
//! The command line is the supported interface. This library's items may change in any release.

pub mod audit;
pub mod cli;
pub mod env;
pub mod error;
pub mod evidence;
pub mod git;
pub mod hooks;
pub mod model;
pub mod ops;
pub mod store;
pub mod sync;
