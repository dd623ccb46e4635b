//! The git life that people really have: forks, release branches, odd set-ups and other tools.
#![cfg(unix)]

mod deliveries;
mod forks;
mod mirrors;
mod push_urls;
mod renamed_trunk;
mod reviewed;
mod servers;
mod shared_commits;
mod stacks;
mod targets;
mod whose_commits;
