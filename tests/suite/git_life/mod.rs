//! The git life that people really have: forks, release branches, odd set-ups and other tools.
#![cfg(unix)]

mod checked_out;
mod checkouts;
mod clocks;
mod config_hooks;
mod deliveries;
mod forks;
mod images;
mod jj;
mod lfs;
mod locks;
mod matrix;
mod mirrors;
mod opening;
mod partial_clones;
mod push_urls;
mod pushed_branches;
mod renamed_trunk;
mod reviewed;
mod rewrites;
pub mod servers;
mod shared_commits;
mod stacks;
mod targets;
mod tools;
mod two_users;
mod whose_commits;
mod working_files;
