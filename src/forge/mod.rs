//! Pull requests on GitHub and GitLab, through the user's `gh` or `glab`.
//!
//! `api.rs` has the one trait, and `github.rs` and `gitlab.rs` implement it. Both call through
//! `client.rs`, which keeps to the rate limits.

mod api;
mod client;
mod github;
mod gitlab;
mod reply;
mod repository;

pub use api::{Comment, Lookup, MergeRequest, Merged, NewPull, PullRequest, Status, Wording};
pub use client::{Client, Request};
pub use reply::{Reply, items, silent};
pub use repository::Forge;
