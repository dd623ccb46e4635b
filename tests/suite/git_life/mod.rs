//! The git life that people really have: forks, release branches, odd set-ups and other tools.
#![cfg(unix)]

mod forks;
mod mirrors;
mod push_urls;
mod renamed_trunk;
mod servers;
