//! The merge queue: which merges to test, whom to blame, and what each merge commit says.
//!
//! `ops/land` makes the merges, runs the gates and moves the trunk.

pub mod message;
mod planner;
#[cfg(test)]
mod simulation;

pub use planner::{Choice, Lander, Planner, Purpose, SETUP, Tested};
