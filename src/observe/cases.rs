//! Choosing the work that an audit looks for.

use std::collections::{BTreeMap, HashSet};

use super::options::{Depth, Options};
use super::stand_in::change_of_landing;
use super::trunk_delta::TrunkDelta;
use super::watched::Watched;
use crate::attribution::WorkFinder;
use crate::error::{Code, Result, none_if_unknown};
use crate::git::{Oid, Repo, oid};
use crate::landing::LandingFinder;
use crate::model::{
    Action, Card, Delivery, EventId, Method, Observation, Observed, Presence, RepoPath, State,
    Submission, Time, Work, policy,
};
use crate::project::{Project, Trunk};
use crate::store::local::cache::{self, AttemptsChecked, Examined};
use crate::store::local::{AuditCursor, Flags};
use crate::store::{CardSet, Mark, Queued, View};

/// How many confirmations from other clones a command checks in passing. The rest wait.
const IN_PASSING: usize = 20;
/// How many `audit` and `sync` check, newest first. A new clone's older ones are left to `verify`.
const WHEN_ASKED: usize = 1000;

/// Where the description of a case's work came from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// This `submit` or `progress` event, of a delivery or of the present claim.
    Event(EventId),
    /// The `progress` event of a branch that has grown beyond its submission, which has a case too.
    LaterCommits(EventId),
    /// The claim's branch, whose work no event describes yet.
    Branch,
    /// The last recorded work of a claim that has ended, and who made it.
    EarlierAttempt { actor: String },
}

/// One piece of a card's work to look for on the trunk.
#[derive(Clone, Debug)]
pub struct Case {
    pub card: Card,
    pub origin: Origin,
    pub work: Work,
    /// Fingerprints cannot find the work again, so `work` is the change of the commit that this
    /// observation named as its landing. A revert of that commit is then a revert of the work.
    pub stand_in: Option<Observation>,
    /// What the last audit found of the same work.
    pub last: Option<Examined>,
}

impl Case {
    fn new(card: &Card, origin: Origin, work: Work) -> Self {
        Self { card: card.clone(), origin, work, stand_in: None, last: None }
    }

    /// Whether it is the card's own present work, of which the clone keeps flags and a cache.
    pub fn is_main(&self) -> bool {
        match &self.origin {
            Origin::Event(event) => self.card.subject() == Some(event),
            origin => *origin == Origin::Branch,
        }
    }

    pub fn submission(&self) -> Option<&Submission> {
        let Origin::Event(event) = &self.origin else { return None };
        self.card.deliveries.iter().find_map(|delivery| delivery.submission_named(event))
    }

    /// The observation that a new one of this work would replace.
    pub fn observed(&self) -> Option<&Observed> {
        match &self.origin {
            Origin::EarlierAttempt { .. } => None,
            Origin::Event(event) => self
                .card
                .deliveries
                .iter()
                .find(|delivery| delivery.is_described_by(event))?
                .observation
                .as_ref(),
            Origin::LaterCommits(_) | Origin::Branch => {
                self.card.last_delivery()?.observation.as_ref()
            }
        }
    }

    /// A time before which the work did not exist.
    pub fn began(&self) -> Time {
        let claim = self.card.claim.as_ref().filter(|_| self.is_main());
        claim.map_or(self.card.created, |claim| claim.at)
    }

    /// Whether nothing since the last audit could change what that found.
    fn is_unchanged(&self, delta: &TrunkDelta, options: Options) -> bool {
        let Some(last) = &self.last else { return false };
        let is_open = last.is_unsettled || options.is_asked() && last.was_unknown;
        let is_touched = match last.paths.as_slice() {
            [] => !delta.paths.is_empty(),
            paths => paths.iter().any(|path| delta.paths.contains(path)),
        };
        let is_open =
            is_open || last.was_on_trunk && delta.paths.contains(&RepoPath::from(policy::FILE));
        delta.is_complete && !is_open && !is_touched && !delta.gained.contains(oid(&self.work.head))
    }
}

/// What to tick off in the index once the audit has been recorded.
#[derive(Default)]
pub struct Checklist {
    pub dequeued: Vec<Queued>,
    /// Queued cards that are left for an audit that somebody asks for.
    pub deferred: Vec<Queued>,
    pub attempts: Option<AttemptsChecked>,
    /// Somebody asked for the audit, so its time is noted even if the trunk has not moved.
    pub is_asked: bool,
}

/// What an audit must look at whether or not any branch has moved.
pub struct Due {
    cards: Vec<Card>,
    /// Earlier attempts must be looked for again.
    has_attempts: bool,
}

/// `cursor` is the trunk's.
pub fn due(
    view: &View<'_>,
    flags: &Flags,
    cursor: &AuditCursor,
    options: Options,
) -> Result<(Due, Checklist)> {
    let mut checklist = Checklist { is_asked: options.is_asked(), ..Checklist::default() };
    let mut cards = take_queued(view, options, &mut checklist)?;
    if options.is_asked() {
        for flag in flags.0.values().filter(|flag| flag.is_open_question()) {
            cards.extend(view.card(&flag.card)?.filter(|card| flag.holds_for(card)));
        }
    }
    checklist.attempts = attempts_due(view, cursor)?;
    Ok((Due { cards, has_attempts: checklist.attempts.is_some() }, checklist))
}

/// The work that is aimed at one branch, and that may have arrived there or left it.
pub fn select(
    project: &Project,
    view: &View<'_>,
    watched: &Watched,
    due: &Due,
    delta: &TrunkDelta,
    options: Options,
) -> Result<Vec<Case>> {
    let has_moved = watched.has_moved;
    let is_wanted = |state: &State| match state {
        State::Done => options.depth == Depth::Verify,
        State::Landed => has_moved || options.is_asked(),
        State::Submitted | State::Reverted => has_moved || options.forge,
        State::Started => has_moved || options.depth == Depth::Verify,
        _ => false,
    };
    let in_states =
        view.in_states(&Vec::from_iter(State::ALL.iter().copied().filter(is_wanted)))?;
    let mut cards = delta.suspects.clone();
    cards.extend(
        in_states.into_iter().chain(due.cards.iter().cloned()).map(|card| (card.id.clone(), card)),
    );

    let aimed_here = cards.values().filter(|card| watched.is_for(card.target.as_deref()));
    let mut cases = unrecorded_work(project, view, &watched.branch, aimed_here)?;
    let with_newer_work: HashSet<_> = cases.iter().map(|case| case.card.id.clone()).collect();
    for card in cards.values() {
        for delivery in
            card.deliveries.iter().filter(|delivery| watched.is_for(delivery.target.as_deref()))
        {
            cases.extend(delivered_work(&project.repo, view, card, delivery)?);
        }
        if watched.is_for(card.target.as_deref()) && !with_newer_work.contains(&card.id) {
            cases.extend(undelivered_work(view, card)?);
        }
    }
    // What the last audit found is kept for one piece of work, and for the trunk.
    let uses_cache = project.local.has_flags() && watched.is_trunk();
    for case in cases.iter_mut().filter(|case| case.is_main() && uses_cache) {
        let last = view.cached(&cache::examined(&case.card.id))?;
        case.last =
            last.filter(|last| last.head == case.work.head && last.stamp == case.card.stamp);
    }
    cases.retain(|case| options.forge || !case.is_unchanged(delta, options));

    if due.has_attempts || has_moved && !watched.is_trunk() {
        for card in view.cards_in(CardSet::Attempted)? {
            if card.observation().is_none() && watched.is_for(card.target.as_deref()) {
                cases.extend(earlier_attempts(view, &card)?);
            }
        }
    }
    Ok(cases)
}

/// The queued cards that this audit looks at.
fn take_queued(view: &View<'_>, options: Options, checklist: &mut Checklist) -> Result<Vec<Card>> {
    let most_confirmations = if options.is_asked() { WHEN_ASKED } else { IN_PASSING };
    let mut confirmations = 0;
    let mut cards = Vec::new();
    for queued in view.queued(options.is_asked())? {
        let is_confirmation = queued.state == State::Done;
        confirmations += usize::from(is_confirmation);
        let is_left_out = is_confirmation && confirmations > most_confirmations;
        if !is_left_out {
            cards.extend(view.card(&queued.card)?);
        }
        if is_left_out && !options.is_asked() {
            checklist.deferred.push(queued);
        } else {
            checklist.dequeued.push(queued);
        }
    }
    Ok(cards)
}

/// Whether any card is `landed`. What such a card lacks may have come without an event.
pub fn has_landed_cards(view: &View<'_>) -> Result<bool> {
    Ok(view.counts(Time(0))?.iter().any(|&(state, cards)| state == State::Landed && cards > 0))
}

/// What to cache once earlier attempts have been looked for, if the trunk or their cards have changed.
pub fn attempts_due(view: &View<'_>, cursor: &AuditCursor) -> Result<Option<AttemptsChecked>> {
    let activity = view.activity(CardSet::Attempted)?;
    if activity == 0 {
        return Ok(None);
    }
    let now = AttemptsChecked { tip: cursor.tip.clone(), activity };
    Ok((view.cached(&cache::attempts_checked())?.as_ref() != Some(&now)).then_some(now))
}

/// The work of each claim that has ended since the card was last observed or finished, newest first.
fn earlier_attempts(view: &View<'_>, card: &Card) -> Result<Vec<Case>> {
    let mut claims: HashSet<_> = card.claim.iter().map(|claim| claim.id.clone()).collect();
    let mut cases = Vec::new();
    let records = view.events_but_notes(&card.id)?;
    for record in &records {
        let (claim, work) = match &record.event.action {
            Action::Observe(_) | Action::Close { .. } | Action::Drop { .. } if record.applied => {
                break;
            }
            Action::Progress { claim, work } => (claim, work),
            // Whether or not this has landed, the rest of the card is still to do.
            Action::Submit(submit) if submit.more => {
                claims.insert(submit.claim.clone());
                continue;
            }
            Action::Submit(submit) => (&submit.claim, &submit.work),
            _ => continue,
        };
        if claims.insert(claim.clone()) {
            // Whoever ends a claim may be the one to record its work.
            let start = records.iter().find(|start| start.event.id == *claim).unwrap_or(record);
            let origin = Origin::EarlierAttempt { actor: start.event.actor.clone() };
            cases.push(Case::new(card, origin, (**work).clone()));
        }
    }
    Ok(cases)
}

fn delivered_work(
    repo: &Repo,
    view: &View<'_>,
    card: &Card,
    delivery: &Delivery,
) -> Result<Option<Case>> {
    let Some(subject) = delivery.subject() else { return Ok(None) };
    let Some(work) = view.work(subject)? else { return Ok(None) };
    let mut case = Case::new(card, Origin::Event(subject.clone()), work);
    if delivery.observation.is_some() {
        use_stand_in(repo, view, &mut case, subject)?;
    }
    Ok(Some(case))
}

/// The work that the claim's `progress` event describes, unless it has been observed.
fn undelivered_work(view: &View<'_>, card: &Card) -> Result<Option<Case>> {
    let Some(progress) = card.progress() else { return Ok(None) };
    let origin = match card.last_delivery() {
        None => Origin::Event(progress.clone()),
        Some(last) if last.observation.is_none() => Origin::LaterCommits(progress.clone()),
        Some(_) => return Ok(None),
    };
    Ok(view.work(progress)?.map(|work| Case::new(card, origin, work)))
}

/// Has the landing commit stand for the work, if it was found in a way that this clone cannot repeat.
fn use_stand_in(repo: &Repo, view: &View<'_>, case: &mut Case, subject: &EventId) -> Result<()> {
    let cannot_be_repeated = |seen: &Observation| match seen.method {
        Method::Forge | Method::Amended => true,
        Method::Replay => repo.commit(oid(&case.work.head)).is_err(),
        _ => false,
    };
    let mut applied =
        view.events_but_notes(&case.card.id)?.into_iter().filter(|record| record.applied);
    let landing = applied.find_map(|record| match record.event.action {
        Action::Observe(seen) if seen.subject == *subject && cannot_be_repeated(&seen) => {
            Some(seen)
        }
        _ => None,
    });
    let Some(seen) = landing else { return Ok(()) };
    let Some(Some(mut work)) =
        none_if_unknown(change_of_landing(repo, &case.work, oid(&seen.commit)))?
    else {
        return Ok(());
    };
    if seen.method == Method::Replay {
        // A replay may have brought only the rest of the work. An undo of one of its commits still counts.
        work.commits.splice(0..0, case.work.commits.clone());
    }
    case.work = work;
    case.stand_in = Some(seen);
    Ok(())
}

/// A branch that a worker in another clone pushed, and of which the board records no work.
struct PushedBranch<'a> {
    card: &'a Card,
    head: Oid,
    trunk_at_start: Oid,
}

/// The work of started cards, where this clone can see more of it than the board records.
fn unrecorded_work<'a>(
    project: &Project,
    view: &View<'_>,
    trunk: &Trunk,
    cards: impl Iterator<Item = &'a Card>,
) -> Result<Vec<Case>> {
    let finder = WorkFinder::new(project, view);
    let mut cases = Vec::new();
    let mut pushed = Vec::new();
    let mut unsubmitted_by_worktree = BTreeMap::new();
    for card in cards.filter(|card| card.state == State::Started) {
        let Some(claim) = &card.claim else { continue };
        if !unsubmitted_by_worktree.contains_key(&claim.worktree) {
            let claimed = project.claimed_with(view, card)?;
            let unsubmitted = claimed
                .iter()
                .filter(|card| card.state == State::Started || card.submissions().next().is_none())
                .count();
            unsubmitted_by_worktree.insert(&claim.worktree, unsubmitted);
        }
        // With several cards in one worktree, commits count for one only through its own `done`.
        if unsubmitted_by_worktree[&claim.worktree] > 1 {
            continue;
        }
        if project.local.baseline_of(card).is_none() {
            pushed.extend(pushed_branch(&project.repo, trunk, card)?);
            continue;
        }
        match finder.work(card) {
            Ok(work) if Some(&work.head) == claim.head.as_ref() => {}
            Ok(work) => cases.push(Case::new(card, Origin::Branch, work)),
            Err(error) if matches!(error.code, Code::NoWork | Code::CannotTell) => {}
            Err(error) => return Err(error),
        }
    }
    if let Some(tip) = trunk.tip
        && !pushed.is_empty()
    {
        cases.extend(landed_branches(project, view, tip, &pushed)?);
    }
    Ok(cases)
}

fn pushed_branch<'a>(
    repo: &Repo,
    trunk: &Trunk,
    card: &'a Card,
) -> Result<Option<PushedBranch<'a>>> {
    if let Some(claim) = &card.claim
                && claim.progress.is_none()
        // Between deliveries, the branch may hold no more than a copy of the last one.
        && card.deliveries.is_empty()
        && let Some(branch) = claim.branch.as_ref().filter(|&branch| *branch != trunk.branch)
        && let Some(head) = trunk.pushed_tip(repo, branch)?
        && let Some(trunk_at_start) = claim.trunk.as_ref().map(oid)
        && none_if_unknown(repo.reaches(trunk_at_start, head))? == Some(false)
    {
        return Ok(Some(PushedBranch { card, head, trunk_at_start }));
    }
    Ok(None)
}

/// The work of those branches that have landed. Their workers may have pushed and then died.
fn landed_branches(
    project: &Project,
    view: &View<'_>,
    tip: Oid,
    pushed: &[PushedBranch<'_>],
) -> Result<Vec<Case>> {
    let heads: Vec<_> = pushed.iter().map(|branch| branch.head).collect();
    let answers = LandingFinder::new(&project.repo, tip, project.progress()).heads(&heads)?;
    let mut cases = Vec::new();
    for (PushedBranch { card, trunk_at_start, .. }, (work, found)) in pushed.iter().zip(answers) {
        let (Some(work), Some(landing), Presence::Landed) = (work, found.commit, found.verdict)
        else {
            continue;
        };
        let mut has_own_commit = false;
        for commit in &work.commits {
            let is_delivered = view
                .marked(Mark::Submitted(&commit.sha))?
                .iter()
                .any(|other| other.submissions().next().is_some());
            has_own_commit |= !is_delivered;
        }
        // A branch that is level with a trunk commit may only have been pulled.
        if has_own_commit
            && landing != work.head
            && !project.repo.reaches(*trunk_at_start, oid(&landing))?
        {
            let branch = card.claim.as_ref().and_then(|claim| claim.branch.clone());
            cases.push(Case::new(card, Origin::Branch, Work { branch, ..work }));
        }
    }
    Ok(cases)
}
