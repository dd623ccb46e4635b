//! Submitting a card's work, with its proof. Only the observer makes a card `done`.

mod close;
mod find;
mod prove;
mod record;
mod reverted;
mod submit;

pub use close::close;
pub(super) use prove::prove;
pub(super) use record::{NewSubmission, Submitter, record_submission};
pub use submit::{Options, Submitted, done};
