//! Working through pull requests, with the real `gh` and `glab` and a forge on a loopback port.

pub mod mock;
