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

pub struct Side<'a> {
    repo: &'a Repo,
    pub tip: Oid,
    pub trailers: Trailers,
    /// The commits that the other side lacks, in fold order. The rest concerns only those.
    pub own: Vec<Oid>,
    /// Where each event first is: its commit's index in `own`, and its own index there.
    places: HashMap<Key, (u32, u32)>,
    /// The ids of its `redact` events.
    redactions: Vec<EventId>,
    /// The events that those list.
    listed: HashSet<Key>,
    /// Those that they blanked whole.
    whole: HashSet<Key>,
    /// Those of a redaction by format 1, which did not say which it blanked whole.
    listed_by_format_1: HashSet<Key>,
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
            listed: HashSet::new(),
            whole: HashSet::new(),
            listed_by_format_1: HashSet::new(),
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
            self.redactions.push(id);
            self.listed.extend(events.iter().map(key));
            match whole {
                Some(whole) => self.whole.extend(whole.iter().map(key)),
                None => self.listed_by_format_1.extend(events.iter().map(key)),
            }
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
        self.redactions.iter().any(|id| !other.has(id))
    }

    /// Whether one of its redactions lists the event.
    pub fn lists(&self, event: &EventId) -> bool {
        self.listed.contains(&key(event))
    }

    /// Whether its copy of an event was blanked whole. Its words are then not secrets one by one.
    pub fn has_blanked_whole(&self, copy: &StoredEvent) -> bool {
        let has_only_masks = || {
            let texts = copy.texts();
            texts.len() > 1 && texts.iter().all(|text| text == MASK)
        };
        let key = key(&copy.id);
        self.whole.contains(&key) || self.listed_by_format_1.contains(&key) && has_only_masks()
    }
}
