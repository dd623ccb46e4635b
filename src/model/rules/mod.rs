//! Every decision about a card, as a pure function of the card, gathered facts and the policy.
//!
//! Callers gather the facts from git and the index, ask a rule, and act on the answer. No other
//! code decides these questions, and each rule has a table of cases that needs no repository.
//!
//! | Question | Rule |
//! |---|---|
//! | What state is the card in? | [`state`] |
//! | What should an audit record? | [`observation`] |
//! | What keeps landed work from being `done`? | [`confirmation`] |
//! | What do the reviews say of this change? | [`review`] |
//! | What does the evidence prove? | [`proof`] |
//! | May the work land? | [`verdict`] |
//! | May the card be handed out? | [`readiness`] |
//! | Has the card been sent back? | [`rework`] |
//! | Who must act next? | [`next`] |
//! | Is a claim still alive? | [`lease`] |
//! | Does a plan close or reopen the card? | [`ticks`] |
//! | Is a named commit older than the card? | [`old_work`] |

pub mod assignment;
pub mod batches;
pub mod confirmation;
#[cfg(test)]
mod examples;
pub mod lease;
pub mod next;
pub mod observation;
pub mod old_work;
pub mod proof;
pub mod pull_request;
pub mod readiness;
pub mod review;
pub mod rework;
pub mod state;
pub mod ticks;
pub mod verdict;
