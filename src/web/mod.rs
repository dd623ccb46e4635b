//! `git board web`: the board as a page, served live or written to one file.
//!
//! The markup is made here, in the command line's words. The script only fetches, filters and
//! moves the focus.

mod columns;
mod gap;
mod graph;
mod html;
mod page;
mod scorecard;
mod server;
mod story;

pub use page::snapshot;
pub use server::Server;
