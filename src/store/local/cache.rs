//! Values that only spare work. They live in the index, and are worked out again when missing.

use std::collections::HashMap;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::model::{CardId, EventId, RepoPath, Sha, Time};

/// The name of one cached value of type `T`.
pub struct Key<T> {
    name: String,
    holds: PhantomData<T>,
}

impl<T> Key<T> {
    fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), holds: PhantomData }
    }

    pub(in crate::store) fn name(&self) -> &str {
        &self.name
    }
}

/// What the last audit found of some work. It holds until a new trunk commit touches one of `paths`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Examined {
    pub head: Sha,
    /// The event that had set the card's state.
    pub stamp: EventId,
    pub was_on_trunk: bool,
    /// The clone could not tell.
    pub was_unknown: bool,
    pub paths: Vec<RepoPath>,
    /// The answer may change although no commit touches those paths.
    pub is_unsettled: bool,
}

pub fn examined(card: &CardId) -> Key<Examined> {
    Key::new(format!("examined/{card}"))
}

/// Whether each of some commits was on the trunk when that was at `tip`.
#[derive(Serialize, Deserialize)]
pub struct OnTrunk {
    pub tip: Sha,
    pub answers: HashMap<Sha, bool>,
}

/// `asker` names the set of commits, such as the origins of one card's notes.
pub fn on_trunk(asker: &str) -> Key<OnTrunk> {
    Key::new(format!("on-trunk/{asker}"))
}

/// The time up to which lapsed claims have been checked for commits.
pub fn lapses_checked() -> Key<Time> {
    Key::new("lapsed")
}

/// When earlier attempts were last looked for on the trunk.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct AttemptsChecked {
    pub tip: Sha,
    /// A number that changes with each event of a card that has an earlier attempt.
    pub activity: usize,
}

pub fn attempts_checked() -> Key<AttemptsChecked> {
    Key::new("attempts")
}

/// The trunk's tip when every plan was last followed.
pub fn plans_followed() -> Key<Sha> {
    Key::new("plans")
}

/// The blob of one plan, if the trunk had it, when that plan was last followed.
pub fn plan_followed(from: &str) -> Key<Option<Sha>> {
    Key::new(from)
}
