//! Everything that this clone keeps beside the log, and that no other clone sees.
//!
//! Each file and each cache has a type and one accessor here. `book/src/storage.md` lists them.
//! What would be missed if it were lost is a [file](Local). What only spares work is a
//! [cache](cache), which lives in the index and goes when that is rebuilt.

pub mod cache;
pub mod checkouts;
mod file;
mod folder;
pub mod hook_failures;
pub mod idle;
mod outputs;
mod queue;
mod records;
mod runner;
mod slot_status;
pub mod worktree;

pub use file::LocalFile;
pub use folder::Local;
pub use outputs::Outputs;
pub use queue::{LandRequest, RequestedCard, Turn};
pub use records::{
    AuditCursor, ClaimBaseline, Flags, ImportMark, LastFetch, RemoteMemory, SessionMemory,
    WorktreeHistory,
};
pub use runner::{RunnerLock, Unsaved, slot_number};
pub use slot_status::{SlotStatus, SlotStatusLock, SlotsFolder};
