//! `git board work`, with shell scripts for agents.
#![cfg(unix)]

mod cards;
mod merges;
mod mishaps;
mod pauses;
mod processes;
mod reviews;
mod simulation;
pub mod steps;
mod strays;
