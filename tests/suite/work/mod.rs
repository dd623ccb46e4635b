//! `git board work`, with shell scripts for agents.
#![cfg(unix)]

mod cards;
mod pauses;
mod processes;
mod reviews;
mod simulation;
pub mod steps;
