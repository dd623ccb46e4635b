//! Checks and agent hooks.
