//! The part of folding that needs neither the tables nor earlier events, so that another thread can
//! do it.

use super::{Mark, touches};
use crate::model::Event;
use crate::model::message::{self, Malformed, Trailers};
use crate::store::log::WalkedCommit;

/// The hashes under which the index files an event, if it applies.
#[derive(Default)]
pub(super) struct EventKeys {
    pub marks: Vec<i64>,
    /// The files and folders of the work that it describes.
    pub paths: Vec<i64>,
}

impl EventKeys {
    pub fn of(event: &Event) -> Self {
        let mut marks: Vec<_> = Mark::of(&event.action).into_iter().map(Mark::key).collect();
        // The work's only commit, or its only file, has the fingerprint of the whole.
        marks.sort_unstable();
        marks.dedup();
        Self { marks, paths: event.action.work().map(touches::keys_of).unwrap_or_default() }
    }
}

pub(super) struct DecodedLine {
    pub text: Vec<u8>,
    pub event: Result<Event, Malformed>,
    pub keys: EventKeys,
}

impl DecodedLine {
    pub fn new(text: &[u8]) -> Self {
        let event = message::decode(text);
        let keys = event.as_ref().map(EventKeys::of).unwrap_or_default();
        Self { text: text.to_vec(), event, keys }
    }
}

pub(super) struct DecodedCommit {
    pub commit: WalkedCommit,
    pub trailers: Trailers,
    pub lines: Vec<DecodedLine>,
}

impl DecodedCommit {
    pub fn new(commit: WalkedCommit, message: &[u8]) -> Self {
        let lines = message::event_lines(message).map(DecodedLine::new).collect();
        Self { commit, trailers: Trailers::parse(message), lines }
    }
}
