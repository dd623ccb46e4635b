//! Updating a card when its source, a plan or another tracker, is read again.
//!
//! This is a three-way merge. The base is the card as the source last described it, and only what
//! the source has changed since then is applied, so edits that people made on the board survive.

use std::collections::HashSet;

use super::masked::{MASK, is_masked_copy};
use super::secrets::Masker;
use super::{Action, Card, Event, Field, List, fold};

/// The card as its source last described it, from the source's events alone.
pub fn as_last_described(events: impl IntoIterator<Item = Event>) -> Option<Card> {
    let mut base: Option<Card> = None;
    for mut event in events {
        // The event's `over` may name an event that is left out here, so point it at the base's
        // own.
        match (&mut event.action, &base) {
            (Action::Edit { field, over }, Some(base)) => {
                *over = base.edits.get(field.name()).cloned()
            }
            (
                Action::Close { over, .. }
                | Action::Hold { over, .. }
                | Action::Reopen { over, .. },
                Some(base),
            ) => {
                over.clone_from(&base.stamp);
            }
            _ => {}
        }
        let _ = fold::apply(&mut base, &event);
    }
    base
}

/// How the value that a source gives a field compares with the one that is stored from it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldChange {
    None,
    New,
    /// It is new, and may still hold what somebody redacted.
    Redacted,
}

pub fn change(was: &Field, new: &Field, masker: &Masker) -> FieldChange {
    if was == new {
        return FieldChange::None;
    }
    let [stored, mut given] = [was, new].map(|field| serde_json::json!(field));
    let stored = stored.to_string();
    let raw = given.to_string();
    masker.mask_event(&mut given);
    let masked = given.to_string();
    if stored == masked || is_masked_copy(&stored, &raw) {
        FieldChange::None
    } else if stored.matches(MASK).count() > masked.matches(MASK).count() {
        FieldChange::Redacted
    } else {
        FieldChange::New
    }
}

/// What the source has added to a list and removed from it.
pub fn list_edit(list: List, was: &[&str], new: &[&str]) -> Option<Action> {
    if was == new {
        return None;
    }
    let only_in = |one: &[&str], other: &[&str]| -> Vec<String> {
        let other: HashSet<_> = other.iter().collect();
        one.iter().filter(|text| !other.contains(text)).map(ToString::to_string).collect()
    };
    let mut add = only_in(new, was);
    let mut remove = only_in(was, new);
    // A value that was stored with a mask has not changed just because the source has it unmasked.
    let blanked: Vec<_> = was.iter().filter(|was| was.contains(MASK)).collect();
    add.retain(|new| !blanked.iter().any(|was| is_masked_copy(was, new)));
    remove.retain(|was| !was.contains(MASK) || !new.iter().any(|new| is_masked_copy(was, new)));
    (add.len() + remove.len() > 0).then_some(Action::EditList { list, add, remove })
}
