//! `git board web`: the board as a page, served live or written to one file.
//!
//! The markup is made here, with the same wording as the command line's. The page's script only
//! fetches, filters and moves the focus.

mod access;
mod columns;
mod gap;
mod graph;
mod html;
mod links;
mod page;
mod routes;
mod scorecard;
mod server;
mod story;
mod text;

pub use page::snapshot;
pub use server::Server;
