//! Redaction, the one rewrite of the log.
//!
//! A redaction copies the log with some text blanked, and appends a `redact` event. Events keep
//! their ids and their order, so the cards are the same but for that text. The copy is the next
//! *epoch*: its commits from the `redact` event on have a higher `Board-Epoch` trailer. A log is
//! never merged with a copy of it, since that would bring the secret back; `cross` joins them
//! instead.
//!
//! Everything here holds one commit of a log in memory at a time.

mod commit;
mod compare;
mod cross;
mod event;
mod hold;
mod redact;
mod side;

pub use cross::{Crosser, Keep, Replacement, Theirs};
pub use hold::HeldChoice;
pub use redact::{NextEpoch, Redaction, redact};
