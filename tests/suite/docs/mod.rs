//! The README and the book, run as tests.
