//! A card: the fold of its events.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::text::words;
use super::{Action, Source};
use super::{
    CardId, EventId, Field, List, Observation, Proof, Pull, Review, Seconds, Sha, Time, is_default,
};

words! {
    /// Where a card stands. Lists follow this order: what needs attention first, finished last.
    State {
        Reverted = "reverted",
        Landed = "landed",
        Started = "started",
        Submitted = "submitted",
        Open = "open",
        Held = "held",
        Done = "done",
        Closed = "closed",
        Dropped = "dropped",
    }
}

impl State {
    /// Nothing more will happen unless somebody reopens the card or reverts its work.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Closed | Self::Dropped)
    }

    /// Cards that wait for this one may go ahead.
    pub fn unblocks(self) -> bool {
        matches!(self, Self::Done | Self::Closed)
    }

    /// The card's claim can still add work and submit it.
    pub fn is_in_hand(self) -> bool {
        matches!(self, Self::Started | Self::Submitted | Self::Landed | Self::Reverted)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub id: CardId,
    pub title: String,
    pub state: State,
    pub owner: Option<String>,
    pub priority: u8,
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub body: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scope: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub criteria: Vec<String>,
    /// Links that do not block.
    #[serde(default, skip_serializing_if = "is_default")]
    pub related: Vec<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub discovered_from: Vec<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub duplicate_of: Vec<CardId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub due: Option<Time>,
    /// It is not ready before this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub defer: Option<Time>,
    /// How many changed lines are expected.
    #[serde(default, skip_serializing_if = "is_default")]
    pub size: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub workflow: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<Source>,
    /// Imported fields that have no place of their own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extra: serde_json::Map<String, serde_json::Value>,
    /// Its step in its workflow, once it has left the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: Option<String>,
    /// Failed tries: in all, and since the card was last edited.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tries: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub streak: u32,
    pub created: Time,
    pub updated: Time,
    /// Why it is held, dropped or closed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub claim: Option<Claim>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub submission: Option<Submission>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub observation: Option<Observed>,
    /// Each reviewer's latest word on the head that was last reviewed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reviews: Vec<Review>,
    /// The last claim that ended without finishing the card.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt: Option<Attempt>,
    /// Submissions that lost a race, and whose work is nowhere else on the board.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stranded: Vec<Stranded>,
    /// The event that last set the state.
    pub stamp: EventId,
    /// The event that last edited each field.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edits: BTreeMap<String, EventId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub id: EventId,
    pub actor: String,
    pub worktree: Option<String>,
    pub branch: Option<String>,
    /// What was checked out at the start.
    pub base: Option<Sha>,
    /// The trunk's tip at the start.
    pub trunk: Option<Sha>,
    pub at: Time,
    pub lease: Seconds,
    /// The holder's last sign of life, and its time.
    pub life: EventId,
    pub alive: Time,
    /// The newest `progress` event, unless a submission came after it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: Option<EventId>,
    /// The newest commit known to be this claim's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub head: Option<Sha>,
}

impl Claim {
    pub fn expires(&self) -> Time {
        self.alive.plus(self.lease)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub id: EventId,
    pub actor: String,
    pub at: Time,
    pub branch: Option<String>,
    pub head: Sha,
    pub commits: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pr: Option<u64>,
    /// What the forge last said of its pull request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pull: Option<Pull>,
    /// Somebody named the commits with `--commit`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub told: bool,
    /// None where no gate applied: the work is unchecked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proof: Option<Proof>,
    /// Gates apply, and have not passed on this work: it changed after `done`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unproven: bool,
    /// The branch has gained commits since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outdated: bool,
}

/// The observation in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub id: EventId,
    #[serde(flatten)]
    pub seen: Observation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub actor: String,
    pub branch: Option<String>,
    pub head: Option<Sha>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stranded {
    pub actor: String,
    pub branch: Option<String>,
    pub head: Sha,
}

impl Card {
    pub const DEFAULT_PRIORITY: u8 = 2;
    pub const LOWEST_PRIORITY: u8 = 4;
    /// After this many failed tries with no edit between them, a card goes to a person.
    pub const MOST_TRIES: u32 = 3;

    /// When its claim runs out, if it is started.
    pub fn expires(&self) -> Option<Time> {
        self.claim.as_ref().filter(|_| self.state == State::Started).map(Claim::expires)
    }

    /// The card as users see it at `now`: an expired claim reads as open.
    #[must_use]
    pub fn at(mut self, now: Time) -> Self {
        if self.expires().is_some_and(|expires| expires <= now) {
            self.state = State::Open;
            self.owner = None;
        }
        self
    }

    pub fn is_heading(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.heading)
    }

    /// Whether `worktree` holds the card's claim.
    pub fn is_held_in(&self, worktree: Option<&str>) -> bool {
        worktree.is_some() && self.claim.as_ref().is_some_and(|c| c.worktree.as_deref() == worktree)
    }

    /// From when the card may be handed out, if nothing that it waits for is in the way.
    pub fn available(&self) -> Option<Time> {
        let (from, streak) = match self.state {
            State::Open => (Time(0), self.streak),
            // A lapsed claim is one more failed try.
            _ => (self.expires()?, self.streak + 1),
        };
        (streak < Self::MOST_TRIES).then(|| from.max(self.defer.unwrap_or_default()))
    }

    /// The event that gives a field this value, unless it has it.
    pub fn edit(&self, field: Field) -> Option<Action> {
        let mut edited = self.clone();
        edited.set(field.clone());
        (edited != *self)
            .then(|| Action::Edit { over: self.edits.get(field.name()).cloned(), field })
    }

    pub(super) fn set(&mut self, field: Field) {
        match field {
            Field::Title(title) => self.title = title,
            Field::Body(body) => self.body = body,
            Field::Priority(priority) => self.priority = priority.min(Self::LOWEST_PRIORITY),
            Field::Parent(parent) => self.parent = parent,
            Field::Due(due) => self.due = due,
            Field::Defer(defer) => self.defer = defer,
            Field::Size(size) => self.size = size,
            Field::Workflow(workflow) => self.workflow = workflow,
            Field::Source(source) => self.source = source,
            Field::Extra(extra) => self.extra = extra,
        }
    }

    /// The event that adds and removes these values, unless that would change nothing.
    pub fn edit_list(
        &self,
        list: List,
        mut add: Vec<String>,
        mut remove: Vec<String>,
    ) -> Option<Action> {
        let has: HashSet<_> = self.list(list).into_iter().collect();
        add.retain(|value| !has.contains(value.as_str()));
        remove.retain(|value| has.contains(value.as_str()));
        (!add.is_empty() || !remove.is_empty()).then_some(Action::EditList { list, add, remove })
    }

    pub fn list(&self, list: List) -> Vec<&str> {
        let ids = match list {
            List::Labels => return self.labels.iter().map(String::as_str).collect(),
            List::Scope => return self.scope.iter().map(String::as_str).collect(),
            List::Criteria => return self.criteria.iter().map(String::as_str).collect(),
            List::After => &self.after,
            List::Related => &self.related,
            List::DiscoveredFrom => &self.discovered_from,
            List::DuplicateOf => &self.duplicate_of,
        };
        ids.iter().map(CardId::as_str).collect()
    }

    /// Whether `actor` claimed the card or submitted its work.
    pub fn is_worked_by(&self, actor: &str) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.actor == actor)
            || self.submission.as_ref().is_some_and(|submission| submission.actor == actor)
    }

    /// The review that decides the submitted head: any that failed it, or else one that passed it.
    pub fn review(&self) -> Option<&Review> {
        let head = &self.submission.as_ref()?.head;
        let reviews = self
            .reviews
            .iter()
            .filter(|review| review.head == *head && !self.is_worked_by(&review.actor));
        reviews.min_by_key(|review| review.passed)
    }

    /// The event whose work an audit looks for.
    pub fn subject(&self) -> Option<&EventId> {
        let observed = self.observation.as_ref().map(|observed| &observed.seen.subject);
        observed
            .or(self.submission.as_ref().map(|submission| &submission.id))
            .or_else(|| self.claim.as_ref()?.progress.as_ref())
    }

    /// The state and who or what is behind it, to follow "the card is".
    pub fn standing(&self) -> String {
        match (&self.owner, self.state) {
            (Some(owner), State::Started | State::Submitted) => {
                format!("{} by {owner}", self.state)
            }
            _ => self.state.to_string(),
        }
    }
}
