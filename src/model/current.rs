//! A card as users see it at one moment.

use std::ops::Deref;

use serde::{Serialize, Serializer};

use super::rules::state;
use super::{Card, Observed, State, Submission, Time};

/// A card as of some time, by which its claim may have run out.
///
/// It has its own `state` and `owner`. Every other field is the stored card's, to which it
/// dereferences. Operations return this type and the front ends take it, so a stored card cannot be
/// shown by mistake.
#[derive(Clone, Debug, PartialEq)]
pub struct CurrentCard {
    pub state: State,
    pub owner: Option<String>,
    stored: Card,
}

impl Card {
    pub fn at(self, now: Time) -> CurrentCard {
        let state = state::at(&self, now);
        let owner = self.owner.clone().filter(|_| state == self.state);
        CurrentCard { state, owner, stored: self }
    }
}

impl CurrentCard {
    /// The state and its owner, to follow "the card is".
    pub fn state_in_words(&self) -> String {
        self.state.in_words(self.owner.as_deref())
    }

    pub fn into_stored(self) -> Card {
        self.stored
    }
}

impl Deref for CurrentCard {
    type Target = Card;

    fn deref(&self) -> &Card {
        &self.stored
    }
}

/// The CARD of `--json`. The present delivery's fields stand beside the card's own, and
/// `deliveries` is there only for a card that has several.
impl Serialize for CurrentCard {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            #[serde(flatten)]
            card: Card,
            #[serde(skip_serializing_if = "Option::is_none")]
            submission: Option<&'a Submission>,
            #[serde(skip_serializing_if = "Option::is_none")]
            observation: Option<&'a Observed>,
        }
        let mut card = Card { state: self.state, owner: self.owner.clone(), ..self.stored.clone() };
        if card.deliveries.len() == 1 && card.last_delivery().is_some() {
            card.deliveries.clear();
        }
        Json { card, submission: self.submission(), observation: self.observation() }
            .serialize(serializer)
    }
}
