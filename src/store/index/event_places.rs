//! Finding events by id while a new index has no `events_by_id`.

use std::collections::HashMap;

use crate::model::EventId;

/// The `seq` of each event so far.
pub(super) struct EventPlaces(HashMap<[u8; 16], u32>);

impl EventPlaces {
    pub fn with_capacity(events: usize) -> Self {
        Self(HashMap::with_capacity(events))
    }

    fn key(id: &EventId) -> [u8; 16] {
        id.as_str().as_bytes().try_into().expect("an event id is checked when it is made")
    }

    /// Records an event's place, unless it has one. Says whether it did.
    pub fn insert(&mut self, id: &EventId, seq: i64) -> bool {
        let seq = seq as u32;
        *self.0.entry(Self::key(id)).or_insert(seq) == seq
    }

    pub fn get(&self, id: &EventId) -> Option<i64> {
        self.0.get(&Self::key(id)).copied().map(i64::from)
    }
}
