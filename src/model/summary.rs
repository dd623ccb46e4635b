//! A card in a list: enough to choose by, and small enough for an agent's context.

use serde::{Deserialize, Serialize, Serializer};

use super::{Card, CardId, State, Time, is_default};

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

impl From<&Card> for Summary {
    fn from(card: &Card) -> Self {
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
pub fn all<S: Serializer>(cards: &[Card], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(cards.iter().map(Summary::from))
}

/// Serialises one card as a list does.
pub fn one<S: Serializer>(card: &Card, serializer: S) -> Result<S::Ok, S::Error> {
    Summary::from(card).serialize(serializer)
}
