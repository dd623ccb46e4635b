//! The git life that people really have: forks, release branches, odd set-ups and other tools.
#![cfg(unix)]

mod checkouts;
mod clocks;
mod deliveries;
mod images;
mod matrix;
mod shared_commits;
mod stacks;
mod targets;
mod whose_commits;
