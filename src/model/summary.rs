//! A card in a list: enough to choose by, and small enough for an agent's context.

use serde::{Deserialize, Serialize, Serializer};

use super::rules::readiness;
use super::text::words;
use super::{Card, CardId, CurrentCard, Seconds, State, Time, is_default};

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
    #[serde(default, skip_serializing_if = "is_default")]
    pub assignee: Option<String>,
    /// Its own id in the plan or the tracker that it came from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<String>,
    pub updated: Time,
    /// Why it is not handed out although nobody works on it. Only lists say `blocked` or `deferred`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_ready: Option<NotReady>,
    /// In a list: how long a started card's holder has given no sign of life, from a minute on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub silent: Option<Seconds>,
}

words! {
    NotReady {
        /// It waits for its blockers or its parts.
        Blocked = "blocked",
        Deferred = "deferred",
        Exhausted = "exhausted",
    }
}

impl From<&CurrentCard> for Summary {
    fn from(card: &CurrentCard) -> Self {
        let stored = Self::as_stored(card);
        let not_ready = stored.not_ready.filter(|_| card.state != State::Started);
        Self { state: card.state, owner: card.owner.clone(), not_ready, ..stored }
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
            assignee: card.assignee.clone(),
            key: card.own_id().map(str::to_owned),
            updated: card.updated,
            not_ready: readiness::is_exhausted(card).then_some(NotReady::Exhausted),
            silent: None,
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
