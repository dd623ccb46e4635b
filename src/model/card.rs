//! A card: the fold of its events.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    Action, CardId, Delivery, EventId, Field, List, Observed, Review, Seconds, Sha, Source, State,
    Submission, Time, is_default,
};

/// A card as it is stored: the result of folding its events, in order, with no clock.
///
/// Time alone can change what users should see, because a claim runs out without any event. A
/// stored card whose claim has run out is still `started`, by the same owner, and that is what a
/// takeover must name. Decide and write with a `Card`; show users the [`CurrentCard`] that
/// `Card::at` makes of it.
///
/// [`CurrentCard`]: super::CurrentCard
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
    /// The branch that its work is for, if not the trunk.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<String>,
    /// Whom it is kept for. `start --next` and `work` give it to nobody else.
    #[serde(default, skip_serializing_if = "is_default")]
    pub assignee: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<Source>,
    /// Imported fields that have no place of their own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extra: serde_json::Map<String, serde_json::Value>,
    /// Its step in its workflow, once it has left the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: Option<String>,
    /// Failed tries in all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tries: u32,
    /// Failed tries since the card's description was last edited.
    #[serde(default, skip_serializing_if = "is_default")]
    pub streak: u32,
    pub created: Time,
    pub updated: Time,
    /// Why it is held, dropped or closed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// What it waits for, if its last worker stopped for something that it could not mend.
    #[serde(default, skip_serializing_if = "is_default")]
    pub awaits: Option<Awaits>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub claim: Option<Claim>,
    /// Its work on the way to the trunk, oldest first. Most cards have one delivery, or none yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deliveries: Vec<Delivery>,
    /// Each reviewer's latest review of each change, oldest first. Reviews outlast the delivery
    /// that they were given for, since the same change may be submitted again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reviews: Vec<Review>,
    /// The last claim that ended without finishing the card.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt: Option<Attempt>,
    /// What earlier claims committed and did not land, until the card is submitted again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resume: Option<EarlierWork>,
    /// Submissions that lost a race, and whose work is nowhere else on the board.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stranded: Vec<Stranded>,
    /// The event that last set the state. An event that changes the state names this as its `over`.
    pub stamp: EventId,
    /// The event that last edited each field.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edits: BTreeMap<String, EventId>,
}

/// The right of one actor, in one worktree, to work on a card. It runs out a `lease` after the
/// holder's last sign of life, and anybody may then take the card over.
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
    /// The event that was the holder's last sign of life. `alive` is when that was.
    pub life: EventId,
    pub alive: Time,
    /// No part of the fold: a clone's index adds it, and the next sign of life removes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sighting: Option<Sighting>,
    /// The newest `progress` event, unless a submission came after it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: Option<EventId>,
    /// The newest commit known to be this claim's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub head: Option<Sha>,
}

impl Claim {
    pub const DEFAULT_LEASE: Seconds = Seconds::hours(4);

    /// When the lease began to run, by this clone's clock.
    pub fn counts_from(&self) -> Time {
        self.sighting.as_ref().map_or(self.alive, |sighting| sighting.at)
    }

    pub fn expires(&self) -> Time {
        self.counts_from().plus(self.lease)
    }

    pub(super) fn set_life(&mut self, event: &EventId, at: Time) {
        self.life = event.clone();
        self.alive = at;
        self.sighting = None;
    }
}

/// When this clone saw a sign of life that was dated in its future. The lease counts from then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// The claim's `life` at that time. The sign was that event, or a commit after it.
    pub life: EventId,
    pub at: Time,
    /// Set if this clone's clock may have been behind. The sighting ends when it reaches this time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub until: Option<Time>,
}

/// A claim that ended without finishing its card, and where its work was left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub actor: String,
    pub branch: Option<String>,
    pub head: Option<Sha>,
}

/// The commits from which a card's next worker goes on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierWork {
    pub branch: Option<String>,
    pub head: Sha,
    /// They were submitted, and sent back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sent_back: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Awaits {
    /// It is held, and its `reason` is a question.
    Answer,
    /// Its own worker held it.
    Person,
    /// It is open, and is not handed out while the trunk is red.
    GreenTrunk,
}

/// "ana on fix-login, at 1a2b3c4"
impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.actor)?;
        if let Some(branch) = &self.branch {
            write!(f, " on {branch}")?;
        }
        if let Some(head) = &self.head {
            write!(f, ", at {}", head.short())?;
        }
        Ok(())
    }
}

/// A submission that lost a race to another clone's event.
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

    /// Whether it is stored as started, and its claim has run out by `now`.
    pub fn has_lapsed(&self, now: Time) -> bool {
        self.expires().is_some_and(|expires| expires <= now)
    }

    /// The delivery that gives the card its state, and that a review or `land` is about: the oldest in
    /// that state, or for a card that is done, the last. A card that is between deliveries has none.
    pub fn delivery(&self) -> Option<&Delivery> {
        self.deliveries.get(self.place_of_delivery()?)
    }

    fn place_of_delivery(&self) -> Option<usize> {
        match self.state {
            State::Done => self.deliveries.len().checked_sub(1),
            state => self.deliveries.iter().position(|delivery| delivery.state() == state),
        }
    }

    /// The delivery that completes the card, which newer work would replace.
    pub fn last_delivery(&self) -> Option<&Delivery> {
        self.deliveries.last().filter(|last| !last.has_more())
    }

    pub fn last_submission_mut(&mut self) -> Option<&mut Submission> {
        self.deliveries.last_mut()?.submission.as_mut().filter(|last| !last.more)
    }

    /// The submission of [`Self::delivery`].
    pub fn submission(&self) -> Option<&Submission> {
        self.delivery()?.submission.as_ref()
    }

    pub fn submission_mut(&mut self) -> Option<&mut Submission> {
        let place = self.place_of_delivery()?;
        self.deliveries[place].submission.as_mut()
    }

    /// The submissions of all its deliveries, oldest first.
    pub fn submissions(&self) -> impl Iterator<Item = &Submission> {
        self.deliveries.iter().filter_map(|delivery| delivery.submission.as_ref())
    }

    /// What was last observed of [`Self::delivery`].
    pub fn observation(&self) -> Option<&Observed> {
        self.delivery()?.observation.as_ref()
    }

    /// The criteria that a delivery must meet. Only the last must meet any.
    pub fn criteria_for(&self, has_more: bool) -> &[String] {
        if has_more { &[] } else { &self.criteria }
    }

    /// The criteria that [`Self::delivery`] must meet.
    pub fn criteria_due(&self) -> &[String] {
        self.criteria_for(self.delivery().is_some_and(Delivery::has_more))
    }

    /// The branch that [`Self::delivery`] is for, or else the card's next one. None is the trunk.
    pub fn present_target(&self) -> Option<&str> {
        self.delivery().map_or(&self.target, |delivery| &delivery.target).as_deref()
    }

    /// The `progress` event that records its claim's unsubmitted work.
    pub fn progress(&self) -> Option<&EventId> {
        self.claim.as_ref()?.progress.as_ref()
    }

    /// What a new claim would go on from: the present claim's unlanded work, or else `resume`.
    pub fn earlier_work(&self) -> Option<EarlierWork> {
        let waiting = self.deliveries.iter().rfind(|delivery| delivery.state() == State::Submitted);
        let submitted = waiting.and_then(|delivery| Some(&delivery.submission.as_ref()?.head));
        let sent_back = self.resume.as_ref().is_some_and(|work| work.sent_back);
        if let (Some(claim), State::Started | State::Submitted) = (&self.claim, self.state)
            && let Some(head) = claim.head.as_ref().or(submitted)
        {
            return Some(EarlierWork {
                branch: claim.branch.clone(),
                head: head.clone(),
                sent_back,
            });
        }
        self.resume.clone()
    }

    /// Its id in the plan or the tracker that it came from. A plan's item with no id goes by its title.
    pub fn own_id(&self) -> Option<&str> {
        let source = self.source.as_ref().filter(|source| !source.is_keyed_by_title())?;
        Some(source.key.as_str()).filter(|key| !key.eq_ignore_ascii_case(&self.title))
    }

    pub fn is_heading(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.heading)
    }

    /// Whether the card's claim belongs to `worktree`.
    pub fn is_claimed_in(&self, worktree: Option<&str>) -> bool {
        worktree.is_some() && self.claim.as_ref().is_some_and(|c| c.worktree.as_deref() == worktree)
    }

    /// The event that gives a field this value, unless it has it.
    pub fn edit(&self, field: Field) -> Option<Action> {
        let mut edited = self.clone();
        edited.set(field.clone());
        if edited == *self {
            return None;
        }
        Some(Action::Edit { over: self.edits.get(field.name()).cloned(), field })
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
            Field::Target(target) => {
                // Earlier deliveries keep their own targets, so that one card can serve two branches.
                if let Some(last) = self
                    .deliveries
                    .last_mut()
                    .filter(|last| !last.has_more() && last.observation.is_none())
                {
                    last.target.clone_from(&target);
                }
                self.target = target;
            }
            Field::Assignee(assignee) => self.assignee = assignee,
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
            || self.submissions().any(|submission| submission.actor == actor)
    }

    /// The `submit` or `progress` event that describes its latest work.
    pub fn subject(&self) -> Option<&EventId> {
        self.delivery().and_then(Delivery::subject).or(self.progress())
    }

    /// The stored state and its owner, to follow "the card is".
    pub fn state_in_words(&self) -> String {
        self.state.in_words(self.owner.as_deref())
    }
}
