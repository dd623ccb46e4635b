//! The checkouts that we make: those that are kept for gates, and the worktrees of cards.
#![cfg(unix)]

mod caches;
mod exact;
mod pool;
mod prune;
mod setup;
mod steps;
mod worktrees;
