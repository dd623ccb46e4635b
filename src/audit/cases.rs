//! Choosing the work that an audit looks for.

use std::collections::{BTreeMap, HashMap};

use super::{Audit, Depth, Examined, Flag, News, Options, Outset, examined_key};
use crate::error::{Code, Error, Result, known};
use crate::git::{Oid, Repo, oid};
use crate::landing::{Describer, Differ, LandingFinder};
use crate::model::{Action, Card, CardId, EventId, Method, Observation, Presence, State, Work};
use crate::store::View;

/// How many confirmations from other clones a command checks in passing. The rest wait.
const IN_PASSING: usize = 20;
/// How many `audit` and `sync` check, newest first. A new clone's older ones are left to `verify`.
const WHEN_ASKED: usize = 1000;

pub struct Case {
    pub card: Card,
    /// The event that describes the work. Work that was only just found has none yet.
    pub subject: Option<EventId>,
    pub work: Work,
    /// `work` is only the commit that an observation of this method named as its landing.
    pub stands_in: Option<Method>,
    /// What the last audit found of the same work.
    pub last: Option<Examined>,
}

impl Case {
    fn new(card: &Card, work: Work) -> Self {
        Self { card: card.clone(), subject: None, work, stands_in: None, last: None }
    }

    /// Whether nothing but the forge's word ties the card to the work that is looked for.
    pub fn rests_on_forge(&self) -> bool {
        matches!(self.stands_in, Some(Method::Forge | Method::Amended))
    }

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
        if !deferred && (queued.state != State::Done || confirmations <= WHEN_ASKED) {
            view.card(&queued.card)?.into_iter().for_each(&mut add);
        }
        queue.push(Dequeued { card: queued.card, seq: queued.seq, deferred });
    }
    let states = State::ALL.iter().copied().filter(|&state| match state {
        State::Done => options.depth == Depth::Verify,
        State::Submitted | State::Reverted => moved || options.forge,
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
            cases.extend(recorded(audit, view, &card, subject)?);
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
        let is_open = last.unsettled || asked && last.finding.verdict == Presence::Unknown;
        let is_touched = match last.paths.as_slice() {
            [] => !news.paths.is_empty(),
            paths => paths.iter().any(|path| news.paths.contains(path)),
        };
        news.is_complete && !is_open && !is_touched && !news.gained.contains(oid(&case.work.head))
    })
}

/// The case for the work that `subject` describes. Where fingerprints cannot find its landing
/// again, the landing commit stands for it, so that a revert is seen.
fn recorded(
    audit: &Audit<'_>,
    view: &View<'_>,
    card: &Card,
    subject: &EventId,
) -> Result<Option<Case>> {
    let Some(work) = view.work(subject)? else { return Ok(None) };
    let mut case = Case { subject: Some(subject.clone()), ..Case::new(card, work) };
    if card.observation.is_none() {
        return Ok(Some(case));
    }
    let is_hidden = |seen: &Observation| match seen.method {
        Method::Forge | Method::Amended => true,
        Method::Replay => audit.repo.commit(oid(&case.work.head)).is_err(),
        _ => false,
    };
    let history = view.course(&card.id)?;
    let mut observations = history.iter().filter(|record| record.applied).filter_map(|record| {
        match &record.event.action {
            Action::Observe(seen) if seen.subject == *subject => Some(seen),
            _ => None,
        }
    });
    if let Some(seen) = observations.find(|seen| seen.state == State::Done && is_hidden(seen))
        && let Some(Some(work)) = known(stand_in(audit.repo, &case.work, oid(&seen.commit)))?
    {
        // A replay may have brought only the rest of the work. An undo of one of its commits still counts.
        let own = case.work.commits.iter().filter(|_| seen.method == Method::Replay).cloned();
        let commits = own.chain(work.commits.clone()).collect();
        (case.work, case.stands_in) = (Work { commits, ..work }, Some(seen.method));
    }
    Ok(Some(case))
}

/// The change of a commit that is said to have landed `work`, unless that cannot be so.
pub fn stand_in(repo: &Repo, work: &Work, landing: Oid) -> Result<Option<Work>> {
    if repo.commit(landing)?.cut {
        return Err(Error::new(Code::CannotTell, "the landing's parent is not in this clone"));
    }
    let floor = work.floor.as_ref().map(oid).filter(|&floor| repo.commit(floor).is_ok());
    if floor.map(|floor| touches(repo, work, floor, landing)).transpose()? == Some(false) {
        return Ok(None);
    }
    Describer::new(repo, &Differ::new(repo)).commit(landing)
}

/// Whether any file of `work` may differ between two commits.
pub fn touches(repo: &Repo, work: &Work, before: Oid, after: Oid) -> Result<bool> {
    for path in work.files.iter().flat_map(|file| file.paths()) {
        // A name that is not UTF-8 cannot be looked up in its stored form.
        if !path.is_exact() || repo.entry(before, path)? != repo.entry(after, path)? {
            return Ok(true);
        }
    }
    Ok(work.files.is_empty())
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
                Ok(work) => cases.push(Case::new(card, work)),
                Err(error) if matches!(error.code, Code::NoWork | Code::CannotTell) => {}
                Err(error) => return Err(error),
            }
        } else if let (Some(remote), Some(branch), None) =
            (&audit.trunk.remote, &claim.branch, &claim.progress)
            && *branch != audit.trunk.branch
            && let Some(head) = audit.repo.remote_tip(remote, branch)?
            && let Some(then) = claim.trunk.as_ref().map(oid)
            && known(audit.repo.reaches(then, head))? == Some(false)
        {
            pushed.push((card, head, then));
        }
    }
    // A worker in another clone may have pushed its branch and died.
    if let Some(tip) = audit.trunk.tip.filter(|_| !pushed.is_empty()) {
        let heads: Vec<_> = pushed.iter().map(|&(_, head, _)| head).collect();
        for ((card, _, then), (work, finding)) in pushed
            .into_iter()
            .zip(LandingFinder::new(audit.repo, tip, audit.progress).heads(&heads)?)
        {
            let Some((work, landing)) =
                work.zip(finding.commit).filter(|_| finding.verdict == Presence::Landed)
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
                cases.push(Case::new(card, Work { branch, ..work }));
            }
        }
    }
    Ok(cases)
}
