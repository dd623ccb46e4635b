//! Working through pull requests, with the real `gh` and `glab` and a forge on a loopback port.

#[cfg(unix)]
mod fleet;
pub mod mock;
#[cfg(unix)]
mod scenarios;
#[cfg(unix)]
pub mod steps;
