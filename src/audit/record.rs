//! Writing an audit's result: observations to the log, and everything else to the index's notes.

use std::collections::BTreeMap;

use super::cases::Dequeued;
use super::decide::{Change, Ruling};
use super::{
    Audit, CURSOR, Cursor, Examined, Flag, Moved, Outset, Report, examined_key, pins, proof, trunk,
};
use crate::error::{Result, known};
use crate::git::{Oid, oid, sha};
use crate::model::policy::Policy;
use crate::model::{Action, Card, CardId, Observation, State, Submit, Time};
use crate::store::{Store, Transaction, View};

const AUDITED: &str = "audited";

impl Audit<'_> {
    /// Notes that an audit has just succeeded. Losing that only makes the last one look older.
    pub(super) fn stamp(&self) {
        let _ = self.store.save(AUDITED, &crate::env::now());
    }

    /// When an audit last succeeded in this clone.
    pub fn last_succeeded(store: &Store) -> Option<Time> {
        store.load(AUDITED)
    }

    /// The trunk's commit that audits have examined up to.
    pub fn examined_up_to(view: &View<'_>) -> Result<Option<Oid>> {
        Ok(view.note::<Cursor>(CURSOR)?.map(|cursor| oid(&cursor.tip)))
    }
}

pub fn record(
    audit: &Audit<'_>,
    tip: Oid,
    rulings: Vec<Ruling>,
    queue: &[Dequeued],
    cursor: &Cursor,
) -> Result<Report> {
    let known_pull =
        |ruling: &Ruling| ruling.case.card.submission.as_ref().and_then(|s| s.pull.clone());
    let new_pull = |ruling: &Ruling| ruling.pull.is_some() && ruling.pull != known_pull(ruling);
    let writes: Vec<_> =
        rulings.iter().filter(|ruling| ruling.change.is_some() || new_pull(ruling)).collect();
    let (moved, overtaken) =
        if writes.is_empty() { Default::default() } else { observe(audit, tip, &writes)? };

    let after: BTreeMap<_, _> =
        moved.iter().map(|moved: &Moved| (&moved.card.id, &moved.card)).collect();
    let mut notes = Vec::new();
    for ruling in rulings.iter().filter(|ruling| !ruling.case.is_secondary()) {
        let card = after.get(&ruling.case.card.id).copied().unwrap_or(&ruling.case.card);
        let Ruling { case, finding, unsettled, .. } = ruling;
        let examined = card.state.is_in_hand().then(|| Examined {
            head: case.work.head.clone(),
            stamp: card.stamp.clone(),
            finding: finding.clone(),
            paths: finding.paths.clone(),
            // A landed submission waits only for its proof, which can come at any time.
            unsettled: *unsettled
                || overtaken.contains(&card.id)
                || card.state == State::Landed && card.submission.is_some(),
        });
        let flag = ruling.flag.filter(|_| !after.contains_key(&card.id)).map(|kind| Flag {
            card: card.id.clone(),
            title: card.title.clone(),
            kind,
            finding: finding.clone(),
            stamp: card.stamp.clone(),
        });
        notes.push((&card.id, examined, flag));
    }
    audit.store.annotate(|view| {
        for (card, examined, flag) in &notes {
            view.set_note(&examined_key(card), examined.as_ref())?;
            view.set_note(&Flag::key(card), flag.as_ref())?;
        }
        for Dequeued { card, seq, deferred } in queue {
            if *deferred { view.defer(card, *seq)? } else { view.dequeue(card, *seq)? }
        }
        view.set_note(CURSOR, Some(cursor))
    })?;
    audit.stamp();

    let cards = rulings
        .iter()
        .map(|ruling| after.get(&ruling.case.card.id).copied().unwrap_or(&ruling.case.card));
    let confirmed: Vec<_> =
        cards.filter(|card| card.state == State::Done).map(|card| &card.id).collect();
    if !confirmed.is_empty() {
        confirmed.iter().for_each(|card| Outset::forget(audit.store, card));
        // Pins that stay only keep objects alive, and the next confirmation tries again.
        let _ = pins::prune(audit.repo, audit.store);
    }
    let (examined, flags) =
        (notes.len(), notes.into_iter().filter_map(|(.., flag)| flag).collect());
    let holds = |ruling: &&Ruling| {
        ruling.case.card.state == State::Done && ruling.change.is_none() && ruling.flag.is_none()
    };
    Ok(Report { moved, flags, examined, verified: rulings.iter().filter(holds).count() })
}

/// Returns the cards that moved, and those that somebody else changed first.
fn observe(audit: &Audit<'_>, tip: Oid, rulings: &[&Ruling]) -> Result<(Vec<Moved>, Vec<CardId>)> {
    // Gates were demanded at submission, so a policy that has since been broken need not stop the audit.
    let policy = trunk::policy(audit.repo, Some(audit.trunk)).unwrap_or_default();
    audit.store.write(&(audit.author)()?, |transaction| {
        let (mut cards, mut overtaken) = (Vec::new(), Vec::new());
        for ruling in rulings {
            let seen = &ruling.case.card;
            let progress =
                |card: &Card| card.claim.as_ref().and_then(|claim| claim.progress.clone());
            let current = transaction.view()?.card(&seen.id)?;
            if current
                .is_none_or(|card| card.stamp != seen.stamp || progress(&card) != progress(seen))
            {
                overtaken.push(seen.id.clone());
                continue;
            }
            if let (Some(pull), Some(submission)) = (&ruling.pull, &seen.submission)
                && submission.pull.as_ref() != Some(pull)
            {
                transaction.push(
                    &seen.id,
                    Action::PullRequest { submission: submission.id.clone(), pull: pull.clone() },
                )?;
            }
            if let Some(change) = &ruling.change {
                cards.extend(apply(audit, transaction, tip, ruling, change, &policy)?);
            }
        }
        let view = transaction.view()?;
        let moved =
            cards.into_iter().map(|card| Ok(Moved { unblocked: unblocked(&view, &card)?, card }));
        Ok((moved.collect::<Result<_>>()?, overtaken))
    })
}

fn apply(
    audit: &Audit<'_>,
    transaction: &mut Transaction<'_, '_>,
    tip: Oid,
    ruling: &Ruling,
    change: &Change,
    policy: &Policy,
) -> Result<Option<Card>> {
    let case = &ruling.case;
    let Some(claim) = case.card.claim.as_ref().map(|claim| claim.id.clone()) else {
        return Ok(None);
    };
    let (id, work) = (&case.card.id, Box::new(case.work.clone()));
    let (mut state, mut subject) = (change.state, case.subject.clone());
    let mut supersedes = case.card.observation.as_ref().map(|prior| prior.id.clone());
    let has_own_branch = work.branch.as_ref().is_some_and(|branch| *branch != audit.trunk.branch);
    let may_submit = state == State::Landed
        && policy.audit.confirm_landed
        && has_own_branch
        && policy.is_through(&case.card)
        && !policy.review.required;
    let proof = if may_submit {
        known(proof::recorded(
            audit.repo,
            audit.store,
            &transaction.view()?,
            policy,
            &case.card,
            &work,
        ))?
    } else {
        None
    };
    if state == State::Done && case.card.lacks(policy).is_some() {
        state = State::Landed;
        if case.card.state == state {
            return Ok(None);
        }
    } else if let Some(Ok(proof)) = proof {
        let submit = Submit { claim, follows: None, work, pr: None, proof, unproven: false };
        let submitted = transaction.push(id, Action::Submit(submit))?;
        (state, subject, supersedes) = (State::Done, Some(submitted.stamp), None);
    } else if subject.is_none() {
        subject = transaction
            .push(id, Action::Progress { claim, work })?
            .claim
            .and_then(|claim| claim.progress);
    }
    let Some(subject) = subject else { return Ok(None) };
    let observation = Observation {
        subject,
        supersedes,
        state,
        method: change.method,
        commit: change.commit.clone(),
        committed: audit
            .repo
            .commit(oid(&change.commit))
            .map_or(Time::UNREADABLE, |commit| commit.time),
        trunk: sha(tip),
        merged_head: change.merged_head.clone(),
    };
    transaction.push(id, Action::Observe(observation)).map(Some)
}

/// The open cards that waited for `card` and now wait for nothing.
fn unblocked(view: &View<'_>, card: &Card) -> Result<Vec<Card>> {
    let mut free = Vec::new();
    for dependent in view.dependents(&card.id)? {
        if dependent.state == State::Open && view.blockers(&dependent)?.is_empty() {
            free.push(dependent);
        }
    }
    Ok(free)
}
