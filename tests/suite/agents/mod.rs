//! Coding agents with nobody watching.

#[cfg(target_os = "linux")]
mod mock;
#[cfg(target_os = "linux")]
mod real;
mod streams;
