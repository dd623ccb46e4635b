//! `git board work`: taking cards from the backlog to the trunk, with nobody watching.
//!
//! One thread, in `runner.rs`, watches the board and decides what to do. It hands out jobs, each of
//! which runs on a thread of its own with a [`Board`](super::Board) of its own:
//!
//! | File | Job |
//! |---|---|
//! | `card.rs` | Claim a card in a slot, run the agent, and submit or give back what it made. |
//! | `review.rs` | Have the reviewer judge a submission. |
//! | `chores.rs` | Serve the merge queue; sync and renew claims; test a red trunk again. |
//! | `pulls.rs` | Open, watch and merge pull requests. |
//!
//! What is to be done next always comes from the board, in `survey.rs`, so a restart needs no other state.

mod agent_run;
mod attempt;
mod branch;
mod card;
mod chores;
mod context;
mod forbidden;
mod leftovers;
mod log;
mod notify;
mod options;
mod publish;
mod pulls;
mod review;
mod runner;
mod slot;
mod slot_state;
mod survey;

pub use options::{Options, SlotLine, Summary, Update};
pub use runner::work;
