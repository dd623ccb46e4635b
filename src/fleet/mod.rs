//! What the runner of `git board work` decides, and how it runs an agent.

pub mod agent;
