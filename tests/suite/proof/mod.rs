//! Evidence, gates, reviews, landing and redaction.
