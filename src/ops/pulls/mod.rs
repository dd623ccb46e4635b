//! Taking cards through pull requests.
//!
//! `open.rs` opens and updates one, with the text from `wording.rs`. `branch.rs` keeps its branch and
//! the submission level. `round.rs` does both for many cards, and has the observer listen to the
//! forge. `ops/land/pulls.rs` merges.

mod branch;
mod open;
mod round;
mod wording;

pub(super) use branch::{has_others_commits, merge_base_in};
pub use open::{Opened, open_for_submitted};
pub(super) use round::{Round, round};
pub use wording::DescribeReport;
