//! One function for each thing that a user does. They return data and print nothing.

pub mod add;
pub mod audit;
mod board;
pub mod demo;
pub mod done;
pub mod edit;
mod gates;
pub mod git_hook;
mod held;
pub mod land;
pub mod landed;
pub mod note;
pub mod read;
pub mod redact;
pub mod report;
pub mod review;
pub mod run;
pub mod setup;
pub mod start;
pub mod state;
pub mod status;
pub mod sync;

pub use board::{Board, Notice};
