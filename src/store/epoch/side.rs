//! One of two logs that are being compared: where its events are, and what it has redacted.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::commit::EditableCommit;
use super::event::StoredEvent;
use crate::error::Result;
use crate::git::{Oid, OidSet, Repo};
use crate::model::masked::MASK;
use crate::model::message::{self, Trailers};
use crate::model::{Action, Event, EventId};

/// An event's id, in a form that needs no allocation. A log may have millions.
type Key = [u8; 16];

fn key(id: &EventId) -> Key {
    id.as_str().as_bytes().try_into().expect("an event's id has 16 characters")
}

/// An event in its commit.
pub struct Placed {
    pub commit: Rc<EditableCommit>,
    pub index: usize,
}

impl Placed {
    pub fn event(&self) -> &StoredEvent {
        &self.commit.events[self.index]
    }
}

/// A `redact` event.
pub struct Listing {
    id: EventId,
    events: HashSet<Key>,
    /// Those that it blanked whole. Format 1 did not say.
    whole: Option<HashSet<Key>>,
}

impl Listing {
    pub fn lists(&self, event: &EventId) -> bool {
        self.events.contains(&key(event))
    }

    pub fn is_of_format_1(&self) -> bool {
        self.whole.is_none()
    }

    fn lists_as_whole(&self, event: &EventId) -> bool {
        self.whole.as_ref().is_some_and(|whole| whole.contains(&key(event)))
    }

    /// Whether it may have looked for a text, and found it in the event.
    pub fn may_have_found_text_in(&self, event: &EventId) -> bool {
        self.lists(event) && !self.lists_as_whole(event)
    }
}

pub struct Side<'a> {
    repo: &'a Repo,
    pub tip: Oid,
    pub trailers: Trailers,
    /// The commits that the other side lacks, in fold order. The rest concerns only those.
    pub own: Vec<Oid>,
    /// Where each event first is: its commit's index in `own`, and its own index there.
    places: HashMap<Key, (u32, u32)>,
    redactions: Vec<Listing>,
    /// Neighbouring events are mostly asked for in turn.
    last_read: RefCell<Option<Rc<EditableCommit>>>,
}

impl<'a> Side<'a> {
    /// `commits` end with its tip. `trailers` are those of any commits before them.
    pub fn read(
        repo: &'a Repo,
        tip: Oid,
        commits: &[Oid],
        other: &[Oid],
        trailers: Trailers,
    ) -> Result<Self> {
        let other: OidSet = other.iter().copied().collect();
        let own: Vec<_> = commits.iter().copied().filter(|id| !other.contains(id)).collect();
        let mut side = Self {
            repo,
            tip,
            trailers,
            own: Vec::new(),
            places: HashMap::new(),
            redactions: Vec::new(),
            last_read: RefCell::default(),
        };
        for (number, &id) in (0..).zip(&own) {
            let commit = EditableCommit::read(repo, id)?;
            side.trailers = side.trailers.max(commit.trailers);
            for (index, event) in (0..).zip(&commit.events) {
                side.places.entry(key(&event.id)).or_insert((number, index));
                side.note_if_redaction(event);
            }
        }
        Ok(Self { own, ..side })
    }

    fn note_if_redaction(&mut self, event: &StoredEvent) {
        if message::may_have_redaction(&event.line)
            && let Ok(Event { id, action: Action::Redact { events, whole }, .. }) =
                message::decode(&event.line)
        {
            let keys = |ids: Vec<EventId>| ids.iter().map(key).collect();
            self.redactions.push(Listing { id, events: keys(events), whole: whole.map(keys) });
        }
    }

    pub fn has(&self, event: &EventId) -> bool {
        self.places.contains_key(&key(event))
    }

    /// The first copy of an event.
    pub fn find(&self, event: &EventId) -> Result<Option<Placed>> {
        let Some(&(number, index)) = self.places.get(&key(event)) else { return Ok(None) };
        let id = self.own[number as usize];
        let commit = match self.last_read.take().filter(|commit| commit.id == id) {
            Some(commit) => commit,
            None => Rc::new(EditableCommit::read(self.repo, id)?),
        };
        self.last_read.replace(Some(commit.clone()));
        Ok(Some(Placed { commit, index: index as usize }))
    }

    /// Calls `visit` with the first copy of each event, in order.
    pub fn for_each(&self, mut visit: impl FnMut(&Placed) -> Result<()>) -> Result<()> {
        for (number, &id) in (0..).zip(&self.own) {
            let commit = Rc::new(EditableCommit::read(self.repo, id)?);
            for (index, event) in commit.events.iter().enumerate() {
                if self.places[&key(&event.id)] == (number, index as u32) {
                    visit(&Placed { commit: commit.clone(), index })?;
                }
            }
        }
        Ok(())
    }

    pub fn has_redaction_beyond(&self, other: &Side<'_>) -> bool {
        !self.redactions_beyond(other).is_empty()
    }

    pub fn redactions_beyond(&self, other: &Side<'_>) -> Vec<&Listing> {
        self.redactions.iter().filter(|redaction| !other.has(&redaction.id)).collect()
    }

    /// Whether one of its redactions lists the event.
    pub fn lists(&self, event: &EventId) -> bool {
        self.redactions.iter().any(|redaction| redaction.lists(event))
    }

    /// Whether its copy of an event was blanked whole. Its words are then not secrets one by one.
    pub fn has_blanked_whole(&self, copy: &StoredEvent) -> bool {
        let has_only_masks = || {
            let texts = copy.texts();
            texts.len() > 1 && texts.iter().all(|text| text == MASK)
        };
        self.redactions.iter().any(|redaction| {
            redaction.lists_as_whole(&copy.id)
                || redaction.is_of_format_1() && redaction.lists(&copy.id) && has_only_masks()
        })
    }
}
