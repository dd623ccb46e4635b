//! The drift checks.
