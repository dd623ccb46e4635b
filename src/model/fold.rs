//! The fold: how one event changes one card.
//!
//! An event's outcome depends only on the earlier events of its own card, so the index can refold
//! a card alone. Times are copied and never compared.

use std::collections::HashSet;
use std::hash::Hash;

use super::{
    Action, Attempt, Card, CardId, Claim, Draft, Event, EventId, Field, List, Observation,
    Observed, Review, Start, State, Stranded, Submission, Submit,
};

/// Whether an event applied, or why it did not.
pub type Outcome = Result<(), String>;

/// What the board itself records.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    pub trunk: Option<String>,
    /// The event that chose the trunk.
    pub stamp: Option<EventId>,
}

const UNKNOWN: &str = "this version does not know the event";

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise()) }
}

/// Applies an event that names no card.
pub fn apply_to_board(settings: &mut Settings, event: &Event) -> Outcome {
    let (branch, over) = match &event.action {
        Action::Trunk { branch, over } => (branch, over),
        Action::Evidence(_) | Action::Finding(_) | Action::Redact { .. } => return Ok(()),
        _ => return Err(UNKNOWN.into()),
    };
    if *over != settings.stamp {
        let current = settings.trunk.as_deref().unwrap_or_default();
        return require(current == branch, || format!("the trunk is already {current}"));
    }
    *settings = Settings { trunk: Some(branch.clone()), stamp: Some(event.id.clone()) };
    Ok(())
}

/// Applies an event to its card, which does not exist before its `create`.
pub fn apply(slot: &mut Option<Card>, event: &Event) -> Outcome {
    let Some(card) = slot else {
        let (Action::Create(draft), Some(id)) = (&event.action, &event.card) else {
            return Err("the card does not exist".into());
        };
        *slot = Some(create(id, draft, event));
        return Ok(());
    };
    change(card, event)?;
    card.updated = event.at;
    if card.is_held_in(event.worktree.as_deref())
        && let Some(claim) = &mut card.claim
    {
        claim.life = event.id.clone();
        claim.alive = event.at;
    }
    Ok(())
}

fn create(id: &CardId, draft: &Draft, event: &Event) -> Card {
    let draft = draft.clone();
    Card {
        id: id.clone(),
        state: State::Open,
        owner: None,
        priority: draft.priority.unwrap_or(Card::DEFAULT_PRIORITY).min(Card::LOWEST_PRIORITY),
        title: draft.title,
        labels: draft.labels,
        body: draft.body,
        after: draft.after,
        parent: draft.parent,
        scope: draft.scope,
        criteria: draft.criteria,
        related: draft.related,
        discovered_from: draft.discovered_from,
        duplicate_of: draft.duplicate_of,
        due: draft.due,
        defer: draft.defer,
        size: draft.size,
        workflow: draft.workflow,
        source: draft.source,
        extra: draft.extra,
        step: None,
        tries: 0,
        streak: 0,
        created: event.at,
        updated: event.at,
        reason: None,
        claim: None,
        submission: None,
        observation: None,
        reviews: Vec::new(),
        attempt: None,
        stranded: Vec::new(),
        stamp: event.id.clone(),
        edits: Default::default(),
    }
}

fn change(card: &mut Card, event: &Event) -> Outcome {
    use State::{Dropped, Held, Open, Started, Submitted};
    let state = card.state;
    match &event.action {
        Action::Create(_) => Err("the card already exists".into()),
        Action::Trunk { .. } | Action::Redact { .. } | Action::Unknown => Err(UNKNOWN.into()),
        Action::Note { .. } | Action::Evidence(_) | Action::Finding(_) | Action::Waive(_) => Ok(()),
        Action::Review { head, passed, .. } => {
            require(!card.is_worked_by(&event.actor), || {
                "a worker cannot review their own card".into()
            })?;
            let is_current = card.submission.as_ref().is_some_and(|s| s.head == *head);
            require(is_current, || format!("{} is not the submitted head", head.short()))?;
            card.reviews.retain(|review| review.head == *head && review.actor != event.actor);
            card.reviews.push(Review {
                actor: event.actor.clone(),
                head: head.clone(),
                passed: *passed,
            });
            Ok(())
        }
        Action::Close { over, reason, .. } => {
            end(card, over, !state.is_finished(), State::Closed, Some(reason), event)
        }
        Action::Edit { field, over } => edit(card, field, over.as_ref(), event),
        Action::EditList { list, add, remove } => {
            card.edits.insert(list.to_string(), event.id.clone());
            if matches!(list, List::After | List::Scope | List::Criteria) {
                card.streak = 0;
            }
            edit_list(card, *list, add, remove)
        }
        Action::Start(start) => begin(card, start, event),
        Action::Renew { claim, seen } => {
            let claim = current_claim(card, claim)?;
            (claim.life, claim.alive) = (event.id.clone(), seen.unwrap_or(event.at));
            Ok(())
        }
        Action::Step(step) => step.apply(&mut card.step),
        Action::Progress { claim, work } => {
            let claim = current_claim(card, claim)?;
            claim.progress = Some(event.id.clone());
            claim.branch.clone_from(&work.branch);
            claim.head = Some(work.head.clone());
            if let Some(submission) = &mut card.submission {
                submission.outdated = true;
            }
            Ok(())
        }
        Action::Submit(submit) => {
            submit_work(card, submit, event).inspect_err(|_| strand(card, submit, event))
        }
        Action::Observe(seen) => observe(card, seen, event),
        Action::PullRequest { submission, pull } => {
            let refusal = standing(card);
            let current =
                card.submission.as_mut().filter(|s| s.id == *submission).ok_or(refusal)?;
            current.pull = Some(pull.clone());
            Ok(())
        }
        Action::Hold { over, reason } => {
            let allowed = matches!(state, Open | Started | Submitted | Held | State::Reverted);
            end(card, over, allowed, Held, Some(reason), event)
        }
        Action::Release { over, failed, .. } => {
            end(card, over, matches!(state, Started | Submitted | Held), Open, None, event)?;
            match (failed, state) {
                (true, _) => fail(card),
                (false, Held) => card.streak = 0,
                (false, _) => {}
            }
            Ok(())
        }
        Action::Drop { over, reason } => {
            end(card, over, !state.is_finished(), Dropped, Some(reason), event)
        }
        Action::Reopen { over, .. } => {
            end(card, over, !matches!(state, Open | Started), Open, None, event)?;
            card.streak = 0;
            Ok(())
        }
    }
}

fn standing(card: &Card) -> String {
    format!("the card is {}", card.standing())
}

fn set_state(card: &mut Card, state: State, event: &Event) {
    card.state = state;
    card.stamp = event.id.clone();
    card.reason = None;
}

fn edit(card: &mut Card, field: &Field, over: Option<&EventId>, event: &Event) -> Outcome {
    let name = field.name();
    require(card.edits.get(name) == over, || format!("another edit of the {name} came first"))?;
    card.set(field.clone());
    if matches!(field, Field::Title(_) | Field::Body(_)) {
        card.streak = 0;
    }
    card.edits.insert(name.to_owned(), event.id.clone());
    Ok(())
}

fn edit_list(card: &mut Card, list: List, add: &[String], remove: &[String]) -> Outcome {
    fn update<T: TryFrom<String> + Clone + Eq + Hash>(
        set: &mut Vec<T>,
        add: &[String],
        remove: &[String],
    ) {
        let parse = |text: &String| T::try_from(text.clone()).ok();
        let remove: HashSet<T> = remove.iter().filter_map(parse).collect();
        set.retain(|item| !remove.contains(item));
        let mut present: HashSet<T> = set.iter().cloned().collect();
        set.extend(add.iter().filter_map(parse).filter(|item| present.insert(item.clone())));
    }
    match list {
        List::Labels => update(&mut card.labels, add, remove),
        List::After => update(&mut card.after, add, remove),
        List::Related => update(&mut card.related, add, remove),
        List::DiscoveredFrom => update(&mut card.discovered_from, add, remove),
        List::DuplicateOf => update(&mut card.duplicate_of, add, remove),
        List::Criteria => update(&mut card.criteria, add, remove),
        List::Scope => update(&mut card.scope, add, remove),
    }
    Ok(())
}

fn begin(card: &mut Card, start: &Start, event: &Event) -> Outcome {
    let as_seen = card.stamp == start.over;
    let free = match card.state {
        State::Open => true,
        State::Held | State::Reverted => as_seen,
        State::Started => as_seen && card.claim.as_ref().map(|c| &c.life) == start.life.as_ref(),
        _ => false,
    };
    require(free, || standing(card))?;
    if card.state == State::Started
        && (!card.is_held_in(event.worktree.as_deref()) || !card.is_worked_by(&event.actor))
    {
        fail(card);
    } else if card.state == State::Started {
        // The holder's own restart ends no attempt.
        card.claim = None;
    }
    vacate(card);
    set_state(card, State::Started, event);
    card.owner = Some(event.actor.clone());
    card.claim = Some(Claim {
        id: event.id.clone(),
        actor: event.actor.clone(),
        worktree: event.worktree.clone(),
        branch: start.branch.clone(),
        base: event.origin.clone(),
        trunk: start.trunk.clone(),
        at: event.at,
        lease: start.lease,
        life: event.id.clone(),
        alive: event.at,
        progress: None,
        head: None,
    });
    Ok(())
}

fn current_claim<'a>(card: &'a mut Card, id: &EventId) -> Result<&'a mut Claim, String> {
    let (in_hand, refusal) = (card.state.is_in_hand(), standing(card));
    card.claim.as_mut().filter(|claim| in_hand && claim.id == *id).ok_or(refusal)
}

fn submit_work(card: &mut Card, submit: &Submit, event: &Event) -> Outcome {
    let followed = card.submission.as_ref().filter(|_| submit.follows.is_some());
    if let Some(follows) = &submit.follows {
        let current = card.state == State::Submitted && followed.is_some_and(|s| s.id == *follows);
        require(current, || standing(card))?;
    }
    let (actor, at) = followed.map_or((&event.actor, event.at), |s| (&s.actor, s.at));
    let work = &submit.work;
    let submission = Submission {
        id: event.id.clone(),
        actor: actor.clone(),
        at,
        branch: work.branch.clone(),
        head: work.head.clone(),
        commits: work.commits.len(),
        pr: submit.pr,
        pull: followed.and_then(|s| s.pull.clone()),
        told: work.told,
        proof: submit.proof.clone(),
        unproven: submit.unproven,
        outdated: false,
    };
    let claim = current_claim(card, &submit.claim)?;
    claim.progress = None;
    claim.branch.clone_from(&work.branch);
    claim.head = Some(work.head.clone());
    card.submission = Some(submission);
    card.observation = None;
    card.stranded.retain(|stranded| stranded.head != work.head);
    set_state(card, State::Submitted, event);
    Ok(())
}

/// Keeps a displaced submission in sight, unless the card has the same head in hand anyway.
fn strand(card: &mut Card, submit: &Submit, event: &Event) {
    let work = &submit.work;
    if submit.follows.is_none() && card.submission.as_ref().is_none_or(|s| s.head != work.head) {
        card.stranded.retain(|old| (&old.actor, &old.branch) != (&event.actor, &work.branch));
        let (actor, branch, head) = (event.actor.clone(), work.branch.clone(), work.head.clone());
        card.stranded.push(Stranded { actor, branch, head });
    }
}

fn observe(card: &mut Card, seen: &Observation, event: &Event) -> Outcome {
    let submitted = card.submission.as_ref().is_some_and(|s| s.id == seen.subject);
    let progress = card.claim.as_ref().and_then(|claim| claim.progress.as_ref());
    let current = submitted || [progress, card.subject()].contains(&Some(&seen.subject));
    let previous = card.observation.as_ref().map(|observed| &observed.id);
    let allowed = match seen.state {
        State::Done => submitted,
        State::Landed | State::Reverted => true,
        _ => false,
    };
    require(current && allowed && previous == seen.supersedes.as_ref(), || standing(card))?;
    card.observation = Some(Observed { id: event.id.clone(), seen: seen.clone() });
    set_state(card, seen.state, event);
    Ok(())
}

/// Takes a card out of its holder's hands, as its author saw it.
fn end(
    card: &mut Card,
    over: &EventId,
    allowed: bool,
    state: State,
    reason: Option<&String>,
    event: &Event,
) -> Outcome {
    require(allowed && card.stamp == *over, || standing(card))?;
    vacate(card);
    set_state(card, state, event);
    card.reason = reason.cloned();
    Ok(())
}

fn fail(card: &mut Card) {
    card.tries = card.tries.saturating_add(1);
    card.streak = (card.streak + 1).min(Card::MOST_TRIES);
}

fn vacate(card: &mut Card) {
    if let Some(Claim { actor, branch, head, .. }) = card.claim.take() {
        card.attempt = Some(Attempt { actor, branch, head });
    }
    card.owner = None;
    card.submission = None;
    card.observation = None;
}
