//! Recognising landed work, and never confirming work that did not land.

mod edited;
#[cfg(unix)]
mod forge;
mod histories;
mod incomplete;
mod methods;
mod obscured;
mod outlived;
mod property;
mod revisions;
mod submissions;
mod sweep;
mod undone;
mod unsubmitted;
mod verify;
