//! The git life that people really have: forks, release branches, odd set-ups and other tools.
#![cfg(unix)]

mod checkouts;
mod clocks;
mod config_hooks;
mod deliveries;
mod forks;
mod images;
mod lfs;
mod locks;
mod matrix;
mod mirrors;
mod opening;
mod partial_clones;
mod push_urls;
mod renamed_trunk;
mod reviewed;
pub mod servers;
mod shared_commits;
mod stacks;
mod targets;
mod tools;
mod two_users;
mod whose_commits;
mod working_files;
