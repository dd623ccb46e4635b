//! The terminal UI and the web page.
