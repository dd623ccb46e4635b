//! Writing what an audit decided: observations to the log, flags to a local file, and the rest to
//! the index's caches.

use std::collections::{BTreeMap, BTreeSet};

use super::cases::{Checklist, Origin};
use super::facts::Gathered;
use super::pins;
use super::report::{Moved, Remark, Report};
use super::watched::Watched;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::git::{oid, sha};
use crate::model::rules::confirmation::Lack;
use crate::model::rules::observation::{Decision, ForgeAnswer, NewObservation, Outcome};
use crate::model::rules::{old_work, readiness};
use crate::model::{
    Action, Card, CardId, Claim, EventId, Flag, FlagKind, Landing, Observation, Presence, Sha,
    Start, State, Submit, Time,
};
use crate::project::Project;
use crate::store::local::cache::{self, Examined};
use crate::store::{Store, Transaction, View};

pub struct Decided {
    pub gathered: Gathered,
    pub decision: Decision,
}

impl Decided {
    fn card(&self) -> &Card {
        &self.gathered.case.card
    }

    /// The event that records what the forge said of the pull request, if that is news.
    fn pull_event(&self) -> Option<Action> {
        let Some(ForgeAnswer::Pull(request)) = &self.gathered.forge else { return None };
        let submission = self.gathered.case.submission()?;
        let is_news = submission.pull.as_ref() != Some(&request.pull);
        is_news.then(|| Action::PullRequest {
            submission: submission.id.clone(),
            pull: request.pull.clone(),
        })
    }

    fn observation(&self) -> Option<&NewObservation> {
        match &self.decision.outcome {
            Outcome::Observe(new) | Outcome::SubmitAndConfirm(_, new) | Outcome::Reinstate(new) => {
                Some(new)
            }
            _ => None,
        }
    }

    fn has_events(&self) -> bool {
        !matches!(self.decision.outcome, Outcome::Nothing | Outcome::KeepFlag | Outcome::Flag(..))
            || self.pull_event().is_some()
    }

    fn flag(&self, kind: FlagKind, landing: Landing) -> Flag {
        let card = self.card();
        Flag {
            card: card.id.clone(),
            title: card.title.clone(),
            kind,
            landing,
            stamp: card.stamp.clone(),
        }
    }

    /// The flag that the rule raised, if it did.
    fn raised_flag(&self) -> Option<Flag> {
        let Outcome::Flag(kind, landing) = &self.decision.outcome else { return None };
        // Of a card's other deliveries, only what is wrong with a confirmation is pointed out.
        let case = &self.gathered.case;
        let is_confirmed =
            case.observed().is_some_and(|observed| observed.seen.state == State::Done);
        (case.is_main() || is_confirmed).then(|| self.flag(*kind, (**landing).clone()))
    }
}

/// What the transaction did.
#[derive(Default)]
struct Written {
    /// The cards that got an observation, as that left them.
    observed: BTreeMap<CardId, Card>,
    /// The cards that somebody else changed first.
    overtaken: BTreeSet<CardId>,
    moved: Vec<Moved>,
    warnings: Vec<Error>,
}

pub fn record(
    project: &Project,
    store: &mut Store,
    all: &[Decided],
    checklist: &Checklist,
    watched: &Watched,
    report: &mut Report,
) -> Result<()> {
    let main = || all.iter().filter(|decided| decided.gathered.case.is_main());
    let is_borne_out = |decided: &&Decided| {
        decided.card().state == State::Done && decided.decision.outcome == Outcome::Nothing
    };
    report.examined += main().count();
    report.verified += main().filter(is_borne_out).count();

    let mut written = Written::default();
    if all.iter().any(Decided::has_events) {
        let write =
            |transaction: &mut Transaction<'_, '_>| append_all(project, transaction, all, watched);
        match project.observer().and_then(|author| store.write(&author, write)) {
            Ok(done) => written = done,
            Err(error)
                if matches!(
                    error.code,
                    Code::ReadOnly | Code::Io | Code::NewerFormat | Code::Git
                ) =>
            {
                // The cursor stays where it is, so that the next command tries again.
                let flags = all
                    .iter()
                    .filter_map(|decided| unrecorded(decided, &error).or(decided.raised_flag()));
                report.flags.extend(flags);
                store.change_flags_unsaved(|kept| {
                    kept.0.extend(report.flags.iter().map(|flag| (flag.card.clone(), flag.clone())))
                });
                return Ok(());
            }
            Err(error) => return Err(error),
        }
    }
    let is_unmoved = |decided: &&Decided| !written.observed.contains_key(&decided.card().id);
    report.flags.extend(all.iter().filter(is_unmoved).filter_map(Decided::raised_flag));
    let kept = keep(project, store, all, &written, &report.flags, checklist, watched);
    report.moved.extend(written.moved);
    report.remarks.extend(written.warnings.into_iter().map(Remark::Warning));
    match kept {
        // A clone that cannot write looks again each time.
        Err(error) if error.code == Code::ReadOnly => Ok(()),
        kept => kept,
    }
}

/// The flag for an observation that `error` kept from the board.
fn unrecorded(decided: &Decided, error: &Error) -> Option<Flag> {
    let NewObservation { state, by, .. } =
        decided.observation().filter(|new| new.state != decided.card().state)?;
    let verdict = if *state == State::Reverted { Presence::Reverted } else { Presence::Landed };
    let landing = Landing {
        reason: Some(error.message.clone()),
        remedy: Some(
            error.hint.clone().unwrap_or_else(|| "git board audit, where it can write".into()),
        ),
        ..Landing::by(verdict, by.method, by.commit.clone())
    };
    Some(decided.flag(FlagKind::Unrecorded, landing))
}

/// Saves what this clone must remember of the audit. The cursor goes last: if anything before it
/// fails, the next audit looks at the same commits again.
fn keep(
    project: &Project,
    store: &mut Store,
    all: &[Decided],
    written: &Written,
    flags: &[Flag],
    checklist: &Checklist,
    watched: &Watched,
) -> Result<()> {
    let main = || all.iter().filter(|decided| decided.gathered.case.is_main());
    let lapsed = store.read(|view| {
        let mut lapsed = Vec::new();
        for flag in store.flags().0.values() {
            if !view.card(&flag.card)?.is_some_and(|card| flag.holds_for(&card)) {
                lapsed.push(flag.clone());
            }
        }
        Ok(lapsed)
    })?;
    store.change_flags(|kept| {
        kept.0.retain(|_, flag| !lapsed.contains(flag));
        for decided in main().filter(|decided| decided.decision.outcome != Outcome::KeepFlag) {
            kept.0.remove(&decided.card().id);
        }
        kept.0.extend(flags.iter().map(|flag| (flag.card.clone(), flag.clone())));
    })?;
    store.change_index(|view| {
        main().try_for_each(|decided| cache_examined(view, decided, written, watched))?;
        checklist.dequeued.iter().try_for_each(|queued| view.dequeue(&queued.card, queued.seq))?;
        checklist.deferred.iter().try_for_each(|queued| view.defer(&queued.card, queued.seq))?;
        // Whoever was first may have had an older trunk than the cursor will name.
        written.overtaken.iter().try_for_each(|card| view.requeue(card))?;
        checklist
            .attempts
            .iter()
            .try_for_each(|checked| view.cache(&cache::attempts_checked(), checked))
    })?;
    watched.save_cursor(project)?;
    if watched.has_moved || checklist.is_asked {
        project.local.last_audit().save(&env::now())?;
    }

    let cards =
        main().map(|decided| written.observed.get(&decided.card().id).unwrap_or(decided.card()));
    let confirmed: Vec<_> = cards.filter(|card| card.state == State::Done).collect();
    if !confirmed.is_empty() {
        confirmed.iter().for_each(|card| project.local.claim_baseline(&card.id).remove());
        // Pins that stay only keep objects alive, and the next confirmation tries again.
        let _ = pins::prune(project, store);
    }
    Ok(())
}

fn cache_examined(
    view: &View<'_>,
    decided: &Decided,
    written: &Written,
    watched: &Watched,
) -> Result<()> {
    let Gathered { case, found, .. } = &decided.gathered;
    let card = written.observed.get(&case.card.id).unwrap_or(&case.card);
    let key = cache::examined(&card.id);
    if !card.state.is_claimed() || !watched.is_trunk() {
        return view.forget(&key);
    }
    let was_unknown = matches!(
        decided.decision.outcome,
        Outcome::Flag(FlagKind::CannotTell | FlagKind::Edited, _)
    );
    let examined = Examined {
        head: case.work.head.clone(),
        stamp: card.stamp.clone(),
        was_on_trunk: found.verdict == Presence::Landed,
        was_unknown: was_unknown || found.verdict == Presence::Unknown,
        paths: found.paths.clone(),
        is_unsettled: decided.decision.is_unsettled || written.overtaken.contains(&card.id),
    };
    view.cache(&key, &examined)
}

fn append_all(
    project: &Project,
    transaction: &mut Transaction<'_, '_>,
    all: &[Decided],
    watched: &Watched,
) -> Result<Written> {
    let mut written = Written::default();
    let mut moves = Vec::new();
    let with_events = || all.iter().filter(|decided| decided.has_events());
    for seen in with_events().map(Decided::card) {
        if !transaction.view()?.card(&seen.id)?.is_some_and(|now| is_as_judged(&now, seen)) {
            written.overtaken.insert(seen.id.clone());
        }
    }
    for decided in with_events() {
        let seen = decided.card();
        // Each delivery stands alone. Any other work was judged for the card as it was before them.
        let is_delivery = matches!(decided.gathered.case.origin, Origin::Event(_));
        if written.overtaken.contains(&seen.id)
            || !is_delivery && written.observed.contains_key(&seen.id)
        {
            continue;
        }
        if let Some(event) = decided.pull_event() {
            transaction.push(&seen.id, event)?;
        }
        if let Outcome::TellHolder(landing) = &decided.decision.outcome {
            written.warnings.extend(tell_holder(transaction, decided, &landing.commit)?);
        }
        if let Outcome::Close(landing) = &decided.decision.outcome {
            let closed =
                transaction.push(&seen.id, old_work::closing(seen, landing.commit.clone()))?;
            let reason = closed.reason.as_deref().unwrap_or_default();
            let message = format!("{} is closed, and not done: {reason}", seen.id);
            written.warnings.push(Error::new(Code::WrongState, message));
        }
        let Some(new) = decided.observation() else { continue };
        let (card, observation) = append(project, transaction, decided, new, watched)?;
        // That work was outlived is on the card for whoever looks, and is no news to announce.
        let is_same_landing =
            decided.gathered.case.observed().is_some_and(|old| {
                (old.seen.state, &old.seen.commit) == (new.state, &new.by.commit)
            });
        if !is_same_landing {
            moves.push((card.id.clone(), observation, new.lack.clone()));
        }
        written.observed.insert(card.id.clone(), card);
    }
    let view = transaction.view()?;
    for (id, seen, lack) in moves {
        let card = written.observed[&id].clone();
        let unblocked = unblocked(&view, &card, project.now)?
            .into_iter()
            .map(|card| card.at(project.now))
            .collect();
        written.moved.push(Moved { card: card.at(project.now), unblocked, seen, lack });
    }
    Ok(written)
}

/// Whether nothing that the decision rested on has changed since the facts were gathered.
fn is_as_judged(now: &Card, seen: &Card) -> bool {
    let life = |card: &Card| {
        card.claim.as_ref().filter(|_| card.state == State::Started).map(|claim| claim.life.clone())
    };
    now.stamp == seen.stamp
        && now.progress() == seen.progress()
        && now.reviews == seen.reviews
        && (life(now) == life(seen) || !seen.has_lapsed(env::now()))
}

/// Appends the observation, after whatever events give it a subject. Returns it, and the card as it
/// leaves it.
fn append(
    project: &Project,
    transaction: &mut Transaction<'_, '_>,
    decided: &Decided,
    new: &NewObservation,
    watched: &Watched,
) -> Result<(Card, Observation)> {
    let case = &decided.gathered.case;
    let id = &case.card.id;
    let work = Box::new(case.work.clone());
    let mut actor = project.actor();
    let mut claim = case.card.claim.as_ref().map(|claim| claim.id.clone());
    if let Origin::EarlierAttempt { actor: maker } = &case.origin {
        // Only a claim's work can be observed, so the work gets a claim that is in no worktree. It is
        // in its maker's name, since they may not review it.
        let start = Start {
            over: case.card.stamp.clone(),
            life: case.card.claim.as_ref().map(|claim| claim.life.clone()),
            lease: Claim::DEFAULT_LEASE,
            branch: work.branch.clone(),
            trunk: work.floor.clone(),
        };
        actor.clone_from(maker);
        claim = Some(transaction.push_as(&actor, id, Action::Start(start))?.stamp);
    }
    let no_claim = || Error::new(Code::Internal, format!("{id} has work and no claim"));
    let claim = || claim.clone().ok_or_else(no_claim);
    let mut supersedes = case.observed().map(|prior| prior.id.clone());
    let subject: EventId = match (&decided.decision.outcome, &case.origin) {
        (Outcome::SubmitAndConfirm(proof, _), _) => {
            supersedes = None;
            let worker = case.card.owner.as_ref().unwrap_or(&actor);
            let submit = Submit {
                claim: claim()?,
                follows: None,
                fetched: false,
                more: false,
                replaces: None,
                by: Some(actor.clone()).filter(|observer| observer != worker),
                work,
                pr: None,
                proof: proof.clone(),
                unproven: false,
            };
            transaction.push_as(worker, id, Action::Submit(submit))?.stamp
        }
        (_, Origin::Event(event) | Origin::LaterCommits(event)) => event.clone(),
        (_, Origin::Branch | Origin::EarlierAttempt { .. }) => {
            let card =
                transaction.push_as(&actor, id, Action::Progress { claim: claim()?, work })?;
            card.progress().cloned().ok_or_else(no_claim)?
        }
    };
    let NewObservation { state, by, lack } = new.clone();
    let observation = Observation {
        subject,
        supersedes,
        state,
        method: by.method,
        committed: project
            .repo
            .commit(oid(&by.commit))
            .map_or(Time::UNREADABLE, |commit| commit.time),
        commit: by.commit,
        trunk: watched.cursor.tip.clone(),
        policy: project.trunk_tip()?.filter(|_| !watched.is_trunk()).map(sha),
        merged_head: by.merged_head,
        lacks: lack.filter(|lack| *lack != Lack::Submission).map(|lack| lack.word().to_owned()),
        removed_by: by.removed_by,
        declared: by.declared,
    };
    Ok((transaction.push_as(&actor, id, Action::Observe(observation.clone()))?, observation))
}

/// Notes on the card that an earlier attempt has landed, once. Returns the warning that goes with that.
fn tell_holder(
    transaction: &mut Transaction<'_, '_>,
    decided: &Decided,
    landing: &Sha,
) -> Result<Option<Error>> {
    let card = decided.card();
    let text = format!(
        "An earlier attempt, {}, has landed as {}",
        decided.gathered.case.work.head.short(),
        landing.short()
    );
    let notes = transaction.view()?.latest_notes(&card.id, u32::MAX as usize)?;
    if notes.iter().any(|it| matches!(&it.event.action, Action::Note { text: old } if *old == text))
    {
        return Ok(None);
    }
    transaction.push(&card.id, Action::Note { text: text.clone() })?;
    let warning =
        Error::new(Code::Conflict, format!("{} is {}. {text}", card.id, card.state_in_words()));
    Ok(Some(warning.hint("build on that work, or give the card back with `git board release`")))
}

/// The open cards that waited for `card`, and are ready now.
fn unblocked(view: &View<'_>, card: &Card, now: Time) -> Result<Vec<Card>> {
    let mut free = Vec::new();
    for dependent in view.dependents(&card.id)? {
        let obstacles = readiness::of(&dependent, view.neighbours(&dependent)?).obstacles_at(now);
        if obstacles.is_empty() {
            free.push(dependent);
        }
    }
    Ok(free)
}
