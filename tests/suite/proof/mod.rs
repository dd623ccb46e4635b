//! Evidence, gates, verdicts, landing and redaction. The gates are shell scripts.
#![cfg(unix)]

mod criteria;
mod fail_first;
mod junit;
mod land;
mod masking;
mod metrics;
mod output;
mod policy;
mod privacy;
mod redact;
mod review;
mod run;
mod shortcuts;
pub mod steps;
mod tree;
mod verify;
