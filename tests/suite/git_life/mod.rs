//! The git life that people really have: forks, release branches, odd set-ups and other tools.
#![cfg(unix)]

mod checkouts;
mod clocks;
mod images;
mod matrix;
