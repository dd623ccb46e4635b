//! Events, cards and the rules that connect them. Pure: nothing here reads a file or a clock.

mod agent_run;
mod card;
pub mod checkout;
pub mod coverage;
mod current;
mod delivery;
pub mod diff;
pub mod drift;
mod event;
mod evidence;
mod flag;
pub mod fold;
mod forge;
pub mod gate;
pub mod glob;
mod id;
pub mod junit;
mod landing;
pub mod limits;
pub mod local_paths;
pub mod masked;
pub mod message;
pub mod output;
pub mod overlap;
pub mod patch;
mod path;
pub mod plan;
pub mod policy;
pub mod redaction;
pub mod restate;
pub mod rules;
pub mod secrets;
mod source;
mod state;
pub mod strings;
pub mod summary;
pub mod suspects;
pub mod text;
mod time;
mod work;
pub mod workflow;

pub use agent_run::{AgentRun, RunEnding};
pub use card::{Attempt, Awaits, Card, Claim, EarlierWork, Sighting, Stranded};
pub use current::CurrentCard;
pub use delivery::{Conflict, Delivery, FailedLanding, Observed, Review, SentBack, Submission};
pub use event::{
    Action, Closing, Draft, Event, Field, List, Observation, Pull, PullStatus, Start, Submit,
    TrunkRemote,
};
pub use evidence::{
    CriterionCheck, Ending, Evidence, NamedTest, Proof, Stage, Stop, StreamSummary, TestCounts,
};
pub use flag::{Flag, FlagKind};
pub use forge::{ForgeReport, ForgeReview, PullState, Reported, defines_checks};
pub use id::{CardId, EventId, Sha, token};
pub use landing::{Doubt, Landing, Method, Presence};
pub use path::RepoPath;
pub use source::{IMPORT_WORKTREE, Source};
pub use state::State;
pub use time::{Seconds, Time};
pub use work::{Fingerprint, Work, WorkCommit, WorkFile};

/// Whether a field holds its default, and so stays out of JSON.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
