//! Recognising landed work.
