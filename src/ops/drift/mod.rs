//! Checking a card's work against the rules: on request, in `done`, and around an agent's tools.

mod background;
mod change;
mod check;
mod coverage;
mod findings;
mod forge_brief;
mod here;
mod prime;
mod session;
mod standing;
mod watch;

pub use check::{CheckReport, CheckRequest, check};
pub(super) use check::{after_gates, before_done, open_findings, tell_untested};
pub use coverage::{Untested, untested_lines};
pub use findings::waive;
pub use prime::{Brief, prime, prime_at_length};
pub use session::{Session, is_watched, note_failure};
pub use standing::FindingState;
pub(super) use standing::Recheck;
pub use watch::{Advice, FileWrite, ToolResult, ToolUse, WriteKind};
