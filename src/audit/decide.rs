//! From what history shows and what the card says, to what the audit should record.

use serde::{Deserialize, Serialize};

use super::cases::Case;
use super::landing::Finding;
use super::{Audit, Depth, News, Options, forge};
use crate::error::Result;
use crate::git::{Oid, Range, oid};
use crate::model::text::words;
use crate::model::{Card, CardId, EventId, Method, Observation, Pull, Sha, State, Verdict};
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
    pub finding: Finding,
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

pub struct Ruling {
    pub case: Case,
    pub finding: Finding,
    pub change: Option<Change>,
    pub flag: Option<FlagKind>,
    /// What the forge said of the pull request.
    pub pull: Option<Pull>,
    /// The finding disagrees with the card, but this clone may be the stale one.
    pub unsettled: bool,
}

impl Ruling {
    pub fn raise(&mut self, kind: FlagKind, finding: Finding) {
        self.flag = Some(kind);
        self.finding = Finding { paths: std::mem::take(&mut self.finding.paths), ..finding };
    }
}

struct Bench<'a> {
    audit: &'a Audit<'a>,
    news: &'a News,
    options: Options,
    /// Of the commits that earlier observations name, those that the trunk lacks.
    off: Range,
}

pub fn all(
    audit: &Audit<'_>,
    tip: Oid,
    news: &News,
    options: Options,
    cases: Vec<Case>,
    findings: Vec<Finding>,
) -> Result<Vec<Ruling>> {
    let priors = cases.iter().filter_map(|case| case.card.observation.as_ref());
    let named = priors.flat_map(|prior| [oid(&prior.seen.commit), oid(&prior.seen.trunk)]);
    let named: Vec<_> = named.filter(|&commit| audit.repo.commit(commit).is_ok()).collect();
    let bench = Bench { audit, news, options, off: audit.repo.range(&named, &[tip])? };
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
        Verdict::Landed if is_submitted => State::Done,
        Verdict::Landed => State::Landed,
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
            Verdict::Partial => Some(FlagKind::Partial),
            Verdict::Unknown => Some(FlagKind::CannotTell),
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
        let saw_it_go = self.news.lost.contains(oid(&prior.commit));
        // Only a clone that has seen all that the last observer saw may contradict them.
        let is_current = self.options.fresh
            || saw_it_go
            || self.is_on_trunk(&prior.trunk)
            || self.news.lost.contains(oid(&prior.trunk));
        let is_shallow = !self.audit.repo.cuts()?.is_empty();
        match called_for(ruling) {
            Some(change) if change.state == prior.state => {
                let landing_moved = change.state != State::Reverted
                    && !is_shallow
                    && !self.is_on_trunk(&prior.commit);
                ruling.change = (landing_moved && is_current).then_some(change);
            }
            Some(change) => {
                // A stale clone still has the very commit that a rewrite removed. Only one that saw
                // the trunk without it can say that it is back.
                let seen_without = ruling
                    .case
                    .last
                    .as_ref()
                    .is_some_and(|last| last.finding.verdict != Verdict::Landed);
                let may_be_stale = prior.method == Method::Rewrite
                    && self.is_on_trunk(&prior.commit)
                    && !seen_without
                    && !self.options.fresh;
                if is_current && !may_be_stale {
                    ruling.change = Some(change);
                } else {
                    self.behind(ruling);
                }
            }
            None if prior.state == State::Reverted => {}
            None if saw_it_go => {
                let commit = prior.commit.clone();
                ruling.change = Some(Change {
                    state: State::Reverted,
                    method: Method::Rewrite,
                    commit,
                    merged_head: None,
                });
            }
            None if !is_current => self.behind(ruling),
            None => {
                // Without the commits, a true replay is out of reach; nothing else is.
                let out_of_reach = is_shallow
                    || ruling.finding.is_incomplete()
                    || prior.method == Method::Replay && self.is_on_trunk(&prior.commit);
                if ruling.finding.verdict == Verdict::Unknown && out_of_reach {
                    ruling.flag =
                        Some(FlagKind::CannotTell).filter(|_| self.options.depth == Depth::Verify);
                } else {
                    let reason = format!(
                        "it is recorded as {} by {}, but history does not show its work",
                        prior.state,
                        prior.commit.short()
                    );
                    let missing = ruling.finding.missing.clone();
                    ruling.raise(
                        FlagKind::Disputed,
                        Finding { missing, ..Finding::because(Verdict::Absent, reason) },
                    );
                }
            }
        }
        let by_forge = matches!(prior.method, Method::Forge | Method::Amended);
        if by_forge
            && self.options.depth == Depth::Verify
            && !self.options.forge
            && ruling.change.is_none()
            && ruling.flag.is_none()
        {
            ruling.raise(
                FlagKind::CannotTell,
                Finding::unknown("only the forge can bear it out", "git board verify --forge"),
            );
        }
        Ok(())
    }

    fn behind(&self, ruling: &mut Ruling) {
        ruling.unsettled = true;
        let reason = "it was observed on a trunk that this clone has not seen";
        ruling.raise(FlagKind::CannotTell, Finding::unknown(reason, "git board sync"));
    }
}
