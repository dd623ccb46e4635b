//! One function for each thing that a user does. They return data and print nothing.

pub mod add;
pub mod agents;
mod attempts;
pub mod audit;
mod board;
pub mod demo;
pub mod doctor;
pub mod done;
pub mod drift;
pub mod edit;
pub mod exchange;
mod gates;
pub mod git_hook;
mod held;
pub mod land;
pub mod landed;
mod lease;
pub mod note;
mod origins;
pub mod overview;
pub mod plan;
pub mod read;
pub mod ready;
pub mod redact;
pub mod report;
pub mod review;
pub mod run;
pub mod setup;
pub mod start;
pub mod state;
pub mod stats;
pub mod status;
pub mod step;
pub mod sync;
pub mod worktree;

pub use board::{Board, Notice};
