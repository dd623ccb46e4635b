//! Fetch and push, through the user's `git` and so with their credentials.

mod address;
mod fetch;
mod network;
mod push;
mod routes;
mod ssh;

pub use network::Network;
pub(super) use network::quote;
pub use push::{Push, PushKind, Pushed, Refusal};
