//! The integration suite: one binary that drives real `git` and the real `git-board`.
#![allow(clippy::disallowed_methods, clippy::print_stderr)]

mod docs;
mod landing;
mod spine;
mod support;
