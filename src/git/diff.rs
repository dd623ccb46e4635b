//! The content of changes in the work tree.
