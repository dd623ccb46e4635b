//! Making the events of an import, with ids that are the same in every clone.

use std::collections::HashMap;

use crate::exchange::item::{Comment, SourceItem, SourceState};
use crate::model::masked::{MASK, is_masked_copy};
use crate::model::text::head;
use crate::model::{Action, CardId, Closing, Event, EventId, IMPORT_WORKTREE, State, Time, limits};

/// Makes the events that stand for what happened in one tracker.
pub struct EventMaker<'a> {
    /// The tracker's name, which is also the actor where the source names nobody.
    pub tracker: &'a str,
    /// The time of the import, which dates whatever the source does not.
    pub now: Time,
}

impl EventMaker<'_> {
    /// An event whose id is a hash of the card, the action's kind and `id_parts`.
    pub fn event(
        &self,
        card: &CardId,
        id_parts: &[&[u8]],
        actor: Option<&str>,
        at: Option<Time>,
        action: Action,
    ) -> Event {
        let actor = actor.map(str::trim).filter(|name| !name.is_empty()).unwrap_or(self.tracker);
        let id_parts = [&[card.as_str().as_bytes(), action.kind().as_bytes()], id_parts].concat();
        Event {
            id: EventId::derive(&id_parts),
            action,
            card: Some(card.clone()),
            at: at.unwrap_or(self.now),
            actor: head(actor, limits::WORD).to_owned(),
            worktree: Some(IMPORT_WORKTREE.to_owned()),
            origin: None,
        }
    }

    /// A note for each of the item's comments that is not among the `imported` notes.
    ///
    /// A note's id derives from its author, its time, and its position among the notes that share
    /// those. The text is left out, so that the id cannot confirm a guess at a redacted secret.
    pub fn notes(&self, card: &CardId, item: &SourceItem, imported: &[Event]) -> Vec<Event> {
        let mut groups = HashMap::<_, NoteGroup<'_>>::new();
        for note in imported {
            if let Action::Note { text } = &note.action {
                groups.entry((note.actor.clone(), note.at.0)).or_default().add(text);
            }
        }
        let mut notes = Vec::new();
        for Comment { author, at, text, .. } in &item.comments {
            let at = at.or(item.created).unwrap_or(Time::UNREADABLE);
            let action = Action::Note { text: text.clone() };
            let mut note = self.event(card, &[], author.as_deref(), Some(at), action);
            let group = groups.entry((note.actor.clone(), at.0)).or_default();
            if group.take_match(text) {
                continue;
            }
            note.id = EventId::derive(&[
                note.id.as_str().as_bytes(),
                note.actor.as_bytes(),
                &at.0.to_le_bytes(),
                &group.count.to_le_bytes(),
            ]);
            group.count += 1;
            notes.push(note);
        }
        notes
    }

    /// The event that takes a card from `state`, set by the event `over`, towards the item's.
    pub fn state_change(
        &self,
        card: &CardId,
        item: &SourceItem,
        state: State,
        over: &EventId,
    ) -> Option<Event> {
        if item.state.card_state() == state {
            return None;
        }
        let id_parts = [over.as_str().as_bytes()];
        let over = over.clone();
        let tracker = self.tracker;
        let mut actor = None;
        let mut at = item.updated.or(item.created);
        let action = match &item.state {
            SourceState::Closed(closing) => {
                actor = closing.author.as_deref();
                at = closing.at.or(at);
                let colon = if closing.text.is_empty() { "" } else { ": " };
                let reason = format!("closed in {tracker}{colon}{}", closing.text);
                Action::Close { over, how: Closing::Import, reason, commit: None }
            }
            SourceState::Held(word) if state == State::Open => {
                Action::Hold { over, reason: format!("{word} in {tracker}"), question: false }
            }
            _ => Action::Reopen { over, reason: Some(format!("open again in {tracker}")) },
        };
        Some(self.event(card, &id_parts, actor, at, action))
    }
}

/// A card's imported notes that have the same author and time.
#[derive(Default)]
struct NoteGroup<'a> {
    count: u64,
    /// The texts that no comment has matched yet, and how many notes have each.
    unmatched: HashMap<&'a str, usize>,
    /// The unmatched texts in which a secret was masked, so that equality cannot match them.
    unmatched_masked: Vec<&'a str>,
}

impl<'a> NoteGroup<'a> {
    fn add(&mut self, text: &'a str) {
        self.count += 1;
        if text.contains(MASK) {
            self.unmatched_masked.push(text);
        } else {
            *self.unmatched.entry(text).or_default() += 1;
        }
    }

    /// Whether a note has the text of this comment. Each note matches only once.
    fn take_match(&mut self, comment: &str) -> bool {
        if let Some(left @ 1..) = self.unmatched.get_mut(comment) {
            *left -= 1;
            return true;
        }
        let found = self.unmatched_masked.iter().position(|text| is_masked_copy(text, comment));
        found.map(|at| self.unmatched_masked.remove(at)).is_some()
    }
}
