//! What the scorecard counts.
