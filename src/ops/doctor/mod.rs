//! The board's health.
