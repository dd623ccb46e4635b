//! The merge queue.
#![cfg(unix)]

mod batches;
mod gates;
mod merges;
mod owners;
mod policy;
mod property;
mod sharing;
mod steps;
