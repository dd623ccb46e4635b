//! Links from the page to its cards.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::model::CardId;

/// Makes links to cards, and remembers them, since a snapshot must include each linked story.
#[derive(Default)]
pub struct Links(RefCell<BTreeSet<CardId>>);

impl Links {
    pub fn to(&self, card: &CardId) -> String {
        self.0.borrow_mut().insert(card.clone());
        format!("#card-{card}")
    }

    pub fn into_cards(self) -> BTreeSet<CardId> {
        self.0.into_inner()
    }
}
