//! Asking GitHub or GitLab about pull requests, through the user's `gh` or `glab`.

mod client;
mod github;
mod gitlab;
mod pulls;

pub use client::{Lookup, PullRequest};
pub use pulls::Forge;
