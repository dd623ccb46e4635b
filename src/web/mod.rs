//! `git board web`: the board as a page, served live or written to one file.
//!
//! The markup is made here, with the same wording as the command line's. The page's script only
//! fetches, posts, filters and moves the focus.

mod access;
mod columns;
mod diff;
mod evidence;
mod forms;
mod gap;
mod graph;
mod html;
mod inbox;
mod links;
mod markdown;
mod output;
mod page;
mod routes;
mod scorecard;
mod server;
mod slots;
mod story;
mod text;
mod tile;
mod title;
mod writes;

pub use page::snapshot;
pub use server::Server;
