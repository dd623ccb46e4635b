//! Events, cards and the rules that connect them. Pure: nothing here reads a file or a clock.

mod card;
mod concern;
mod event;
pub mod fold;
mod id;
pub mod limits;
pub mod message;
pub mod patch;
pub mod policy;
pub mod summary;
pub mod text;
mod time;
mod work;

pub use card::{Attempt, Card, Claim, Observed, State, Stranded, Submission};
pub use concern::Concern;
pub use event::{Action, Draft, Event, Field, List, Observation, Pull, PullStatus, Start, Submit};
pub use id::{CardId, EventId, Sha, token};
pub use time::{Seconds, Time};
pub use work::{Method, Print, Verdict, Work, WorkCommit, WorkFile};

/// Whether a field holds its default, and so stays out of JSON.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
