//! The observer: the only code that writes a card's status.
//!
//! Each part of it works in three steps. It gathers facts from git, the forge and the index. It asks
//! a pure function of `model::rules`. It appends what that decided.
//!
//! | File | Watches |
//! |---|---|
//! | `audit` | work that lands or is undone, that of earlier attempts included |
//! | `branches` | branches that change after they were submitted |
//! | `pulls` | the checks, reviews and queues of pull requests |
//! | `leases` | commits under claims that have run out |
//! | `clocks` | claims that are dated in this clone's future |
//! | `plans` | boxes that are ticked on the trunk |
//! | `cycles` | cards that edits in two clones have made wait for each other |

mod audit;
pub mod branches;
mod cases;
pub mod clocks;
pub mod confirmation;
mod context;
pub mod cycles;
mod facts;
mod forge_answers;
pub mod leases;
pub mod on_trunk;
mod options;
mod pins;
pub mod plans;
pub mod pulls;
mod record;
mod report;
pub mod rework_details;
mod run;
mod stand_in;
mod trunk_delta;
mod watched;

pub use options::{Depth, Options};
pub use pins::pin;
pub use report::{Moved, Remark, Report};
pub use run::observe;
pub use watched::is_audited;
