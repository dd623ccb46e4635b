//! The git life that people really have: forks, release branches, odd set-ups and other tools.
#![cfg(unix)]

mod checkouts;
mod config_hooks;
mod lfs;
mod locks;
mod opening;
mod partial_clones;
mod tools;
mod two_users;
