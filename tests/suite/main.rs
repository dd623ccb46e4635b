//! The integration suite: one binary that drives real `git` and the real `git-board`.
#![allow(clippy::disallowed_methods, clippy::print_stderr)]

mod agents;
mod checkout;
mod docs;
mod drift;
mod exchange;
mod fleet;
#[cfg(unix)]
mod forge;
mod git_life;
mod install;
mod landing;
#[cfg(target_os = "linux")]
mod limits;
mod machine;
mod mutations;
mod process;
mod proof;
#[cfg(unix)]
mod pulls;
mod queue;
#[cfg(unix)]
mod sharing;
mod spine;
mod support;
mod triage;
mod verdicts;
mod views;
mod work;
