//! From what history shows and what the card says, to what the audit should record.

use serde::{Deserialize, Serialize};

use super::cases::Case;
use super::{Audit, Depth, News, Options, forge, proof};
use crate::error::{Result, known};
use crate::git::{Oid, Range, oid};
use crate::landing::LandingFinder;
use crate::model::Landing;
use crate::model::text::words;
use crate::model::{Card, CardId, EventId, Method, Observation, Presence, Pull, Sha, State};
use crate::store::View;

words! {
    FlagKind {
        /// History does not bear out the card's confirmation.
        Disputed = "disputed",
        /// Only some of the work is on the trunk.
        Partial = "partial",
        /// The head was merged without its change.
        Discarded = "discarded",
        CannotTell = "cannot_tell",
    }
}

/// Something that this clone noticed about a card, and that is no change of state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flag {
    pub card: CardId,
    pub title: String,
    pub kind: FlagKind,
    #[serde(flatten)]
    pub finding: Landing,
    /// The flag lapses when the card moves on from this event.
    pub stamp: EventId,
}

impl Flag {
    pub(super) fn key(card: &CardId) -> String {
        format!("flag/{card}")
    }

    pub fn of(view: &View<'_>, card: &Card) -> Result<Option<Self>> {
        Ok(view.note::<Self>(&Self::key(&card.id))?.filter(|flag| flag.stamp == card.stamp))
    }

    /// The flags that still hold.
    pub fn all(view: &View<'_>) -> Result<Vec<Self>> {
        let mut flags = Vec::new();
        for flag in view.notes::<Self>("flag/")? {
            if view.card(&flag.card)?.is_some_and(|card| card.stamp == flag.stamp) {
                flags.push(flag);
            }
        }
        Ok(flags)
    }

    /// Whether a fetch that leaves the trunk where it is could still change the answer.
    pub(super) fn is_open_question(&self) -> bool {
        matches!(self.kind, FlagKind::CannotTell | FlagKind::Disputed)
    }
}

/// A change of state, and the commit behind it.
pub struct Change {
    pub state: State,
    pub method: Method,
    pub commit: Sha,
    pub merged_head: Option<Sha>,
}

impl Change {
    pub fn undo(method: Method, commit: &Sha) -> Self {
        Self { state: State::Reverted, method, commit: commit.clone(), merged_head: None }
    }
}

pub struct Ruling {
    pub case: Case,
    pub finding: Landing,
    pub change: Option<Change>,
    pub flag: Option<FlagKind>,
    /// What the forge said of the pull request.
    pub pull: Option<Pull>,
    /// The finding disagrees with the card, but this clone may be the stale one.
    pub unsettled: bool,
}

impl Ruling {
    pub fn raise(&mut self, kind: FlagKind, finding: Landing) {
        self.flag = Some(kind);
        self.finding = Landing { paths: std::mem::take(&mut self.finding.paths), ..finding };
    }
}

struct Bench<'a> {
    audit: &'a Audit<'a>,
    news: &'a News,
    options: Options,
    tip: Oid,
    is_shallow: bool,
    /// Of the commits that earlier observations name, those that the trunk lacks.
    off: Range,
}

pub fn all(
    audit: &Audit<'_>,
    tip: Oid,
    news: &News,
    options: Options,
    cases: Vec<Case>,
    findings: Vec<Landing>,
) -> Result<Vec<Ruling>> {
    let priors = cases.iter().filter_map(|case| case.card.observation.as_ref());
    let named = priors.flat_map(|prior| [oid(&prior.seen.commit), oid(&prior.seen.trunk)]);
    let named: Vec<_> = named.filter(|&commit| audit.repo.commit(commit).is_ok()).collect();
    let (is_shallow, off) = (!audit.repo.cuts()?.is_empty(), audit.repo.range(&named, &[tip])?);
    let bench = Bench { audit, news, options, tip, is_shallow, off };
    let rule = |(case, finding)| {
        let mut ruling =
            Ruling { case, finding, change: None, flag: None, pull: None, unsettled: false };
        match ruling.case.card.observation.clone() {
            Some(prior) => bench.review(&mut ruling, &prior.seen)?,
            None => first_sight(&mut ruling),
        }
        Ok(ruling)
    };
    let mut rulings = cases.into_iter().zip(findings).map(rule).collect::<Result<Vec<_>>>()?;
    if options.forge {
        forge::settle(audit, tip, &mut rulings)?;
    }
    Ok(rulings)
}

/// The state that the finding calls for, if it calls for one.
fn called_for(ruling: &Ruling) -> Option<Change> {
    let Ruling { case, finding, .. } = ruling;
    let is_submitted =
        case.card.submission.as_ref().is_some_and(|s| Some(&s.id) == case.subject.as_ref());
    let state = match finding.verdict {
        Presence::Landed if is_submitted => State::Done,
        Presence::Landed => State::Landed,
        _ if finding.is_undone() && (is_submitted || case.card.observation.is_some()) => {
            State::Reverted
        }
        _ => return None,
    };
    Some(Change {
        state,
        method: finding.method?,
        commit: finding.commit.clone()?,
        merged_head: None,
    })
}

fn first_sight(ruling: &mut Ruling) {
    ruling.change = called_for(ruling);
    if ruling.change.is_none() && ruling.case.card.state == State::Submitted {
        ruling.flag = match ruling.finding.verdict {
            Presence::Partial => Some(FlagKind::Partial),
            Presence::Unknown => Some(FlagKind::CannotTell),
            _ => ruling.finding.reason.as_ref().map(|_| FlagKind::Discarded),
        };
    }
}

impl Bench<'_> {
    fn is_on_trunk(&self, commit: &Sha) -> bool {
        self.audit.repo.commit(oid(commit)).is_ok() && !self.off.contains(oid(commit))
    }

    /// Looks again at a card that has been observed before.
    fn review(&self, ruling: &mut Ruling, prior: &Observation) -> Result<()> {
        let saw_it_go = self.saw_go(&prior.commit)?;
        // Only a clone that has seen all that the last observer saw may contradict them.
        let is_current = self.options.fresh
            || saw_it_go
            || self.is_on_trunk(&prior.trunk)
            || self.news.lost.contains(oid(&prior.trunk));
        match called_for(ruling) {
            Some(change) if change.state == prior.state => {
                let landing_moved = change.state != State::Reverted
                    && !self.is_shallow
                    && !self.is_on_trunk(&prior.commit);
                ruling.change = (landing_moved && is_current).then_some(change);
            }
            Some(change) if self.precedes_revert(&change, prior)? => {}
            Some(change) if is_current && !self.may_be_stale(ruling, prior) => {
                ruling.change = Some(change);
            }
            Some(_) => self.behind(ruling),
            None if prior.state == State::Reverted => {}
            None if !is_current => self.behind(ruling),
            None if ruling.finding.lacks_history() => self.out_of_reach(ruling)?,
            None if saw_it_go => ruling.change = Some(Change::undo(Method::Rewrite, &prior.commit)),
            None if self.is_shallow && ruling.finding.verdict == Presence::Unknown => {
                ruling.raise(FlagKind::CannotTell, Landing::shallow());
                self.out_of_reach(ruling)?;
            }
            None => match self.dropped_since(prior)? {
                Some(merge) => ruling.change = Some(Change::undo(Method::Revert, &merge)),
                None => dispute(ruling, prior),
            },
        }
        if self.options.depth == Depth::Verify
            && ruling.case.card.state == State::Done
            && ruling.change.is_none()
            && ruling.flag.is_none()
        {
            let (repo, card) = (self.audit.repo, &ruling.case.card);
            match known(self.audit.store.read(|view| proof::fault(repo, view, card)))?.flatten() {
                Some(fault) => {
                    let reason = format!("it is recorded as done, but {fault}");
                    ruling.raise(FlagKind::Disputed, Landing::because(Presence::Absent, reason));
                }
                None => self.doubt_stand_in(ruling),
            }
        }
        Ok(())
    }

    /// Whether this clone has had `commit` on the trunk, and has it there no more.
    fn saw_go(&self, commit: &Sha) -> Result<bool> {
        let (repo, commit) = (self.audit.repo, oid(commit));
        let is_lost = self.news.lost.contains(commit);
        if is_lost || !self.options.fresh || self.is_shallow || !self.off.contains(commit) {
            return Ok(is_lost);
        }
        // It may have come and gone between two audits, or before this clone had the card.
        self.audit.trunk.once_had(repo, commit)
    }

    /// Whether a landing is older than the revert that the card records. A clone without the
    /// commits can miss a revert that another saw, and must not overrule it.
    fn precedes_revert(&self, change: &Change, prior: &Observation) -> Result<bool> {
        Ok(prior.method == Method::Revert
            && self.is_on_trunk(&prior.commit)
            && self.audit.repo.reaches(oid(&prior.commit), oid(&change.commit))?)
    }

    /// A stale clone still has the very commit that a rewrite removed. Only one that saw the trunk
    /// without it can say that it is back.
    fn may_be_stale(&self, ruling: &Ruling, prior: &Observation) -> bool {
        let last = ruling.case.last.as_ref();
        let seen_without = last.is_some_and(|last| last.finding.verdict != Presence::Landed);
        prior.method == Method::Rewrite
            && self.is_on_trunk(&prior.commit)
            && !seen_without
            && !self.options.fresh
    }

    /// The merge, later than the observation, that left the landing's change out.
    fn dropped_since(&self, prior: &Observation) -> Result<Option<Sha>> {
        let repo = self.audit.repo;
        if !self.is_on_trunk(&prior.commit) || !self.is_on_trunk(&prior.trunk) {
            return Ok(None);
        }
        let judge = LandingFinder::new(repo, self.tip, self.audit.progress);
        let finding = judge.heads(&[oid(&prior.commit)])?.pop().map(|(_, finding)| finding);
        let Some(merge) = finding.and_then(|finding| finding.dropped_by) else { return Ok(None) };
        Ok((!repo.reaches(oid(&prior.trunk), oid(&merge))?).then_some(merge))
    }

    /// This clone lacks the history to check a confirmation. That matters only given a reason to check.
    fn out_of_reach(&self, ruling: &mut Ruling) -> Result<()> {
        let card = &ruling.case.card;
        let matters = self.options.depth == Depth::Verify
            || self.news.suspects.contains_key(&card.id)
            || self.audit.store.read(|view| Flag::of(view, card))?.is_some();
        ruling.flag = matters.then_some(FlagKind::CannotTell);
        Ok(())
    }

    /// A landing commit that stands in for the work shows that it stayed, but not that it was the work.
    fn doubt_stand_in(&self, ruling: &mut Ruling) {
        let doubt = match ruling.case.stands_in {
            Some(Method::Replay) => Landing::unknown(
                crate::model::Doubt::MissingCommits,
                "only its commits can bear out a replay, and they are not in this clone",
                "git fetch, of its branch or pull request",
            ),
            Some(_) if !self.options.forge => Landing::unknown(
                crate::model::Doubt::Forge,
                "only the forge can bear it out",
                "git board verify --forge",
            ),
            _ => return,
        };
        ruling.raise(FlagKind::CannotTell, doubt);
    }

    fn behind(&self, ruling: &mut Ruling) {
        ruling.unsettled = true;
        let reason = "it was observed on a trunk that this clone has not seen";
        let behind = Landing::unknown(crate::model::Doubt::Behind, reason, "git board sync");
        ruling
            .raise(FlagKind::CannotTell, if self.is_shallow { Landing::shallow() } else { behind });
    }
}

fn dispute(ruling: &mut Ruling, prior: &Observation) {
    let (state, commit) = (prior.state, prior.commit.short());
    let reason =
        format!("it is recorded as {state} by {commit}, but history does not show its work");
    let missing = ruling.finding.missing.clone();
    ruling.raise(
        FlagKind::Disputed,
        Landing { missing, ..Landing::because(Presence::Absent, reason) },
    );
}
