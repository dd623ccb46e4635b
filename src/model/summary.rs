//! A card in a list: enough to choose by, and small enough for an agent's context.

use serde::{Deserialize, Serialize, Serializer};

use super::{Card, CardId, CurrentCard, State, Time, is_default};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub id: CardId,
    pub title: String,
    pub state: State,
    pub owner: Option<String>,
    pub priority: u8,
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<CardId>,
    pub updated: Time,
}

impl From<&CurrentCard> for Summary {
    fn from(card: &CurrentCard) -> Self {
        Self { state: card.state, owner: card.owner.clone(), ..Self::as_stored(card) }
    }
}

impl Summary {
    /// The summary for the index to keep, in which a claim that has run out is still a claim.
    pub fn as_stored(card: &Card) -> Self {
        Self {
            id: card.id.clone(),
            title: card.title.clone(),
            state: card.state,
            owner: card.owner.clone(),
            priority: card.priority,
            labels: card.labels.clone(),
            after: card.after.clone(),
            parent: card.parent.clone(),
            updated: card.updated,
        }
    }
}

/// Serialises cards as a list does.
pub fn all<S: Serializer>(cards: &[CurrentCard], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(cards.iter().map(Summary::from))
}

/// Serialises one card as a list does.
pub fn one<S: Serializer>(card: &CurrentCard, serializer: S) -> Result<S::Ok, S::Error> {
    Summary::from(card).serialize(serializer)
}
