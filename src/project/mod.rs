//! The project around a board: its repository, its trunk and its policy, each loaded once.

mod checks;
mod identity;
mod loaded;
mod policy_file;
mod remotes;
mod trunk;

pub use checks::{bare_flag_flipped, misplaced_policy, nested_policies, policies_above};
pub use loaded::Project;
pub use policy_file::PolicyFile;
pub use remotes::{TRACKING, board_remote, describe_remote, tracking_folder};
pub use trunk::{FETCHED, Trunk};
