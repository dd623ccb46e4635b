//! Choosing the work that an audit looks for.

use std::collections::{BTreeMap, HashMap};

use super::landing::{Describer, Differ, Judge};
use super::{Audit, Depth, Examined, Flag, News, Options, Outset, examined_key};
use crate::error::{Code, Result, known};
use crate::git::oid;
use crate::model::{Card, CardId, EventId, Method, State, Verdict, Work};
use crate::store::View;

/// How many confirmations from other clones a command checks in passing. `audit` checks the rest.
const IN_PASSING: usize = 20;

pub struct Case {
    pub card: Card,
    /// The event that describes the work. Work that was only just found has none yet.
    pub subject: Option<EventId>,
    pub work: Work,
    /// What the last audit found of the same work.
    pub last: Option<Examined>,
}

impl Case {
    /// Whether this is the branch's newer work, beside a submission that has a case of its own.
    pub fn is_secondary(&self) -> bool {
        self.subject.is_some() && self.subject.as_ref() != self.card.subject()
    }
}

/// A queued card, and whether this audit puts it off.
pub struct Dequeued {
    pub card: CardId,
    pub seq: i64,
    pub deferred: bool,
}

pub fn gather(
    audit: &Audit<'_>,
    view: &View<'_>,
    news: &News,
    moved: bool,
    options: Options,
) -> Result<(Vec<Case>, Vec<Dequeued>)> {
    let asked = options.depth > Depth::CatchUp;
    let mut cards = news.suspects.clone();
    let mut add = |card: Card| drop(cards.insert(card.id.clone(), card));
    let (mut queue, mut confirmations) = (Vec::new(), 0);
    for queued in view.queued(asked)? {
        confirmations += usize::from(queued.state == State::Done);
        let deferred = !asked && queued.state == State::Done && confirmations > IN_PASSING;
        if !deferred {
            view.card(&queued.card)?.into_iter().for_each(&mut add);
        }
        queue.push(Dequeued { card: queued.card, seq: queued.seq, deferred });
    }
    let states = State::ALL.iter().copied().filter(|&state| match state {
        State::Done => options.depth == Depth::Verify,
        State::Submitted => moved || options.forge,
        _ => moved && state.is_in_hand(),
    });
    view.in_states(&states.collect::<Vec<_>>())?.into_iter().for_each(&mut add);
    if asked {
        for flag in Flag::all(view)?.into_iter().filter(Flag::is_open_question) {
            view.card(&flag.card)?.into_iter().for_each(&mut add);
        }
    }

    let mut cases = unsubmitted(audit, view, &cards)?;
    for card in cards.into_values() {
        if cases.iter().any(|case| case.subject.is_none() && case.card.id == card.id) {
            continue;
        }
        let newer = card
            .claim
            .as_ref()
            .and_then(|claim| claim.progress.as_ref())
            .filter(|_| card.state == State::Submitted);
        for subject in card.subject().into_iter().chain(newer) {
            if let Some(work) = sought(audit, view, &card, subject)? {
                cases.push(Case {
                    card: card.clone(),
                    subject: Some(subject.clone()),
                    work,
                    last: None,
                });
            }
        }
    }
    for case in cases.iter_mut().filter(|case| !case.is_secondary()) {
        let last = view.note::<Examined>(&examined_key(&case.card.id))?;
        case.last =
            last.filter(|last| last.head == case.work.head && last.stamp == case.card.stamp);
    }
    cases.retain(|case| options.forge || !is_unchanged(case, news, asked));
    Ok((cases, queue))
}

/// Whether nothing since the last audit could change its finding.
fn is_unchanged(case: &Case, news: &News, asked: bool) -> bool {
    case.last.as_ref().is_some_and(|last| {
        let is_open = last.unsettled || asked && last.finding.verdict == Verdict::Unknown;
        let is_touched = match last.paths.as_slice() {
            [] => !news.paths.is_empty(),
            paths => paths.iter().any(|path| news.paths.contains(path)),
        };
        news.is_complete && !is_open && !is_touched && !news.gained.contains(oid(&case.work.head))
    })
}

/// The work to look for. What the forge merged is known only by its merge commit, so that stands for it.
fn sought(
    audit: &Audit<'_>,
    view: &View<'_>,
    card: &Card,
    subject: &EventId,
) -> Result<Option<Work>> {
    let by_forge = |method| matches!(method, Method::Forge | Method::Amended);
    if card.submission.as_ref().is_some_and(|submission| submission.pull.is_some())
        || card.observation.as_ref().is_some_and(|observed| by_forge(observed.seen.method))
    {
        let (history, _) = view.history(Some(&card.id), None)?;
        let merged =
            history.iter().filter(|record| record.applied).find_map(|record| {
                match &record.event.action {
                    crate::model::Action::Observe(seen)
                        if seen.subject == *subject && by_forge(seen.method) =>
                    {
                        Some(oid(&seen.commit))
                    }
                    _ => None,
                }
            });
        if let Some(merged) = merged
            && let Some(Some(work)) =
                known(Describer::new(audit.repo, &Differ::new(audit.repo)).commit(merged))?
        {
            return Ok(Some(work));
        }
    }
    view.work(subject)
}

/// The work of started cards, where this clone can see more of it than the board records.
fn unsubmitted(
    audit: &Audit<'_>,
    view: &View<'_>,
    cards: &BTreeMap<CardId, Card>,
) -> Result<Vec<Case>> {
    let started: Vec<_> = cards.values().filter(|card| card.state == State::Started).collect();
    let mut unsubmitted_in = HashMap::new();
    let (mut cases, mut pushed) = (Vec::new(), Vec::new());
    for (card, claim) in started.into_iter().filter_map(|card| Some((card, card.claim.as_ref()?))) {
        if !unsubmitted_in.contains_key(&claim.worktree) {
            let held = view.held_in(claim.worktree.as_deref())?;
            unsubmitted_in.insert(
                &claim.worktree,
                held.iter().filter(|card| card.submission.is_none()).count(),
            );
        }
        // With several cards in one worktree, commits count for one only through its own `done`.
        if unsubmitted_in[&claim.worktree] > 1 {
            continue;
        }
        if Outset::load(audit.store, card).is_some() {
            match audit.finder(view).work(card) {
                Ok(work) if Some(&work.head) == claim.head.as_ref() => {}
                Ok(work) => {
                    cases.push(Case { card: card.clone(), subject: None, work, last: None })
                }
                Err(error) if matches!(error.code, Code::NoWork | Code::CannotTell) => {}
                Err(error) => return Err(error),
            }
        } else if let (Some(remote), Some(branch), None) =
            (&audit.trunk.remote, &claim.branch, &claim.progress)
            && *branch != audit.trunk.branch
            && let Some(head) = audit.repo.read_ref(&format!("refs/remotes/{remote}/{branch}"))?
            && let Some(then) = claim.trunk.as_ref().map(oid)
            && known(audit.repo.reaches(then, head))? == Some(false)
        {
            pushed.push((card, head, then));
        }
    }
    // A worker in another clone may have pushed its branch and died.
    if let Some(tip) = audit.trunk.tip.filter(|_| !pushed.is_empty()) {
        let heads: Vec<_> = pushed.iter().map(|&(_, head, _)| head).collect();
        for ((card, _, then), (work, finding)) in
            pushed.into_iter().zip(Judge::new(audit.repo, tip, audit.progress).heads(&heads)?)
        {
            let Some((work, landing)) =
                work.zip(finding.commit).filter(|_| finding.verdict == Verdict::Landed)
            else {
                continue;
            };
            let taken = work
                .commits
                .iter()
                .map(|c| audit.finder(view).is_foreign(card, oid(&c.sha)))
                .collect::<Result<Vec<_>>>()?;
            // A branch that is level with a trunk commit may only have been pulled.
            if landing != work.head
                && !audit.repo.reaches(then, oid(&landing))?
                && taken.contains(&false)
            {
                let branch = card.claim.as_ref().and_then(|claim| claim.branch.clone());
                cases.push(Case {
                    card: card.clone(),
                    subject: None,
                    work: Work { branch, ..work },
                    last: None,
                });
            }
        }
    }
    Ok(cases)
}
