//! Working through pull requests, with the real `gh` and `glab` and a forge on a loopback port.

mod fleet;
pub mod mock;
mod scenarios;
pub mod steps;
