//! The main job: the store, the commands, hooks and sync.

mod flow;
