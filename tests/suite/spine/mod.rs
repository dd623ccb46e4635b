//! The main job: the store, the commands, hooks and sync.

mod bad_input;
mod commands;
mod convergence;
mod flow;
mod history;
#[cfg(unix)]
mod hook_managers;
#[cfg(unix)]
mod hooks;
mod ids;
mod index;
#[cfg(target_os = "linux")]
mod network_disk;
#[cfg(unix)]
mod objects;
mod output;
#[cfg(unix)]
mod pre_push;
mod repositories;
mod search;
mod slips;
pub mod steps;
mod sync;
mod text;
mod versions;
pub mod work;
