//! A card in a list's JSON: enough to choose by, and small enough for an agent's context.

use serde::{Serialize, Serializer};

use super::{Card, CardId, State, Time};

#[derive(Serialize)]
struct Summary<'a> {
    id: &'a CardId,
    title: &'a str,
    state: State,
    owner: Option<&'a str>,
    priority: u8,
    labels: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    after: &'a [CardId],
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<&'a CardId>,
    updated: Time,
}

impl<'a> From<&'a Card> for Summary<'a> {
    fn from(card: &'a Card) -> Self {
        let Card { id, title, state, owner, priority, labels, after, parent, updated, .. } = card;
        Self {
            id,
            title,
            state: *state,
            owner: owner.as_deref(),
            priority: *priority,
            labels,
            after,
            parent: parent.as_ref(),
            updated: *updated,
        }
    }
}

/// Serialises cards as a list does.
pub fn all<S: Serializer>(cards: &[Card], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(cards.iter().map(Summary::from))
}

/// Serialises one card as a list does.
pub fn one<S: Serializer>(card: &Card, serializer: S) -> Result<S::Ok, S::Error> {
    Summary::from(card).serialize(serializer)
}
