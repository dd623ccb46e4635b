//! Links from the page to its cards.

use std::cell::RefCell;
use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::model::{CardId, CurrentCard};

/// Whether the page has a server, or is a file.
#[derive(Clone, Copy)]
pub enum Medium<'a> {
    Live,
    /// The file has these cards' stories, and cannot write.
    File(&'a BTreeSet<CardId>),
}

impl Medium<'_> {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Live)
    }

    /// A card's title, id and state. It is a link unless the file lacks the card.
    pub fn mention(self, card: &CurrentCard) -> Markup {
        let is_present = match self {
            Self::Live => true,
            Self::File(cards) => cards.contains(&card.id),
        };
        html! {
            a.mention.(card.state) href=[is_present.then(|| address(&card.id))] {
                bdi { (card.title) } " " code.id { (card.id) } " " span.state { (card.state) }
            }
        }
    }
}

pub fn address(card: &CardId) -> String {
    format!("#card-{card}")
}

/// Makes links to cards, and remembers them, since a file must include each linked story.
#[derive(Default)]
pub struct Links(RefCell<BTreeSet<CardId>>);

impl Links {
    pub fn to(&self, card: &CardId) -> String {
        self.0.borrow_mut().insert(card.clone());
        address(card)
    }

    pub fn into_cards(self) -> BTreeSet<CardId> {
        self.0.into_inner()
    }
}
