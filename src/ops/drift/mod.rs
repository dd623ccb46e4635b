//! Checking a card's work against the rules: on request, in `done`, and around an agent's tools.

mod change;
mod check;

mod ledger;
mod prime;
mod session;
mod watch;

pub use check::{Report, Request, check};
pub(super) use check::{before_done, open_findings};

pub use ledger::waive;
pub use prime::{Brief, prime};
pub use session::{Session, is_watched, note_failure};
pub use watch::{Act, Advice, Alteration, Ending, Write};
