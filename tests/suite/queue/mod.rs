//! The merge queue.
#![cfg(unix)]

mod batches;
mod merges;
mod property;
mod sharing;
mod steps;
