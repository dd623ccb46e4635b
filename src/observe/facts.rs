//! Gathering the facts that the observation rule asks for.

use super::cases::{Case, Origin};
use super::confirmation::{Candidate, Grounds, first_confirmation};
use super::context::Context;
use super::options::{Depth, Options};
use super::trunk_delta::TrunkDelta;
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, Range, Repo, oid, sha};
use crate::landing::{self, LandingFinder};
use crate::model::rules::observation::{Facts, ForgeAnswer, Prior, Subject};
use crate::model::rules::old_work;
use crate::model::{Landing, Method, Observation, Presence, Sha, State, Work};
use crate::project::{Project, Trunk};
use crate::store::local::Flags;
use crate::store::{Mark, View};

/// One case with all that was gathered about it: the owned form of the rule's [`Facts`].
pub struct Gathered {
    pub case: Case,
    pub found: Landing,
    /// The observation in force, if any.
    prior: Option<Prior>,
    pub forge: Option<ForgeAnswer>,
    grounds: Option<Grounds>,
    pub later_commits_landed: bool,
    rests_on_unlanded: bool,
    predates_card: bool,
    likely_base: Option<Sha>,
}

pub struct Gatherer<'a> {
    pub project: &'a Project,
    pub trunk: &'a Trunk,
    pub tip: Oid,
    delta: &'a TrunkDelta,
    flags: &'a Flags,
    options: Options,
    is_shallow: bool,
    /// Of the commits that the observations in force name, those that the trunk lacks.
    off_trunk: Range,
}

impl<'a> Gatherer<'a> {
    pub fn new(
        project: &'a Project,
        trunk: &'a Trunk,
        tip: Oid,
        delta: &'a TrunkDelta,
        flags: &'a Flags,
        options: Options,
        cases: &[Case],
    ) -> Result<Self> {
        let repo = &project.repo;
        let observed = cases.iter().filter_map(Case::observed);
        let mut named: Vec<_> =
            observed.flat_map(|prior| [oid(&prior.seen.commit), oid(&prior.seen.trunk)]).collect();
        named.retain(|&commit| repo.commit(commit).is_ok());
        let off_trunk = repo.range(&named, &[tip])?;
        Ok(Self {
            project,
            trunk,
            tip,
            delta,
            flags,
            options,
            is_shallow: !repo.cuts()?.is_empty(),
            off_trunk,
        })
    }

    /// Everything but the forge's answer. `found` is what the search said of the case's work.
    pub fn gather(&self, view: &View<'_>, case: Case, found: Landing) -> Result<Gathered> {
        let found =
            Context { project: self.project, view, tip: self.tip, case: &case }.correct(found)?;
        let prior = match case.observed() {
            Some(observed) => Some(self.prior(&case, &found, &observed.seen)?),
            None => None,
        };
        let later_drop = prior.as_ref().and_then(|prior| prior.later_drop.as_ref());
        let landed = [Some(&found), later_drop]
            .into_iter()
            .flatten()
            .find(|found| found.verdict == Presence::Landed);
        let landing = landed.and_then(|landed| landed.commit.clone());
        let predates_card = match &landing {
            Some(landing) if case.work.told && prior.is_none() && *landing != case.work.head => {
                let committed = self.project.repo.commit(oid(landing))?.time;
                old_work::is_merge_older(committed, case.card.created)
            }
            _ => false,
        };
        let likely_base = match &found.likely {
            Some(likely) => {
                none_if_unknown(base_of_copies(&self.project.repo, &case.work, oid(likely)))?
                    .flatten()
            }
            None => None,
        };
        let mut rests_on_unlanded = false;
        if let Some(base) = case.work.base.as_ref().filter(|_| found.verdict == Presence::Partial) {
            rests_on_unlanded = view
                .marked(Mark::Submitted(base))?
                .iter()
                .any(|below| below.id != case.card.id && below.state == State::Submitted);
        }
        let mut gathered = Gathered {
            case,
            found,
            prior,
            forge: None,
            grounds: None,
            later_commits_landed: false,
            rests_on_unlanded,
            predates_card,
            likely_base,
        };
        if let Some(landing) = landing {
            self.gather_grounds(view, &mut gathered, &landing)?;
        }
        Ok(gathered)
    }

    /// Adds what a confirmation of the work would rest on, given that `landing` brought it.
    pub fn gather_grounds(
        &self,
        view: &View<'_>,
        gathered: &mut Gathered,
        landing: &Sha,
    ) -> Result<()> {
        let case = &gathered.case;
        let stored = match &case.origin {
            Origin::EarlierAttempt { .. } => return Ok(()),
            Origin::Event(event) if case.stand_in.is_some() => view.work(event)?,
            _ => None,
        };
        // Where format 1 recorded outlived work as reverted, its confirmation still holds.
        let is_outlived = gathered.found.removed_by.is_some();
        let confirmed = match case.observed().map(|observed| &observed.seen) {
            Some(seen) if seen.state == State::Done || is_outlived => {
                first_confirmation(view, &case.card, seen)?
            }
            _ => None,
        };
        let landed = Candidate {
            card: &case.card,
            work: stored.as_ref().unwrap_or(&case.work),
            submission: case.submission(),
            commit: Some(landing),
            has_target: self.trunk.branch != self.project.require_trunk()?.branch,
            confirmed: confirmed.as_ref(),
        };
        gathered.grounds = Grounds::gather(self.project, view, landed)?;
        Ok(())
    }

    pub fn facts<'g>(&self, gathered: &'g Gathered) -> Facts<'g> {
        let case = &gathered.case;
        let subject = match (&case.origin, case.submission()) {
            (Origin::EarlierAttempt { .. }, _) => Subject::EarlierAttempt,
            (_, Some(submission)) => Subject::Submission(submission),
            (_, None) => Subject::Unsubmitted {
                change: case.work.print,
                is_on_own_branch: case
                    .work
                    .branch
                    .as_ref()
                    .is_some_and(|branch| *branch != self.trunk.branch),
            },
        };
        Facts {
            card: &case.card,
            subject,
            now: self.project.now,
            found: &gathered.found,
            stand_in: case.stand_in.as_ref(),
            prior: gathered.prior.as_ref(),
            forge: gathered.forge.as_ref(),
            confirmation: gathered.grounds.as_ref().map(Grounds::facts),
            later_commits_landed: gathered.later_commits_landed,
            rests_on_unlanded: gathered.rests_on_unlanded,
            predates_card: gathered.predates_card,
            likely_base: gathered.likely_base.as_ref(),
            is_verifying: self.options.depth == Depth::Verify,
            is_shallow: self.is_shallow,
        }
    }

    fn prior(&self, case: &Case, found: &Landing, seen: &Observation) -> Result<Prior> {
        let card = &case.card;
        let commit_is_on_trunk = self.is_on_trunk(&seen.commit);
        let mut landing_precedes_it = false;
        if let (Presence::Landed, Some(landing)) = (found.verdict, &found.commit)
            && seen.method == Method::Revert
            && commit_is_on_trunk
        {
            landing_precedes_it = self.project.repo.reaches(oid(&seen.commit), oid(landing))?;
        }
        let is_lost =
            seen.state != State::Reverted && found.commit.is_none() && !found.lacks_history();
        Ok(Prior {
            seen: seen.clone(),
            commit_is_on_trunk,
            saw_commit_go: self.saw_go(&seen.commit)?,
            has_seen_its_trunk: self.is_on_trunk(&seen.trunk)
                || self.delta.lost.contains(oid(&seen.trunk)),
            is_fresh: self.options.fresh,
            was_last_missing: case.last.as_ref().is_some_and(|last| !last.was_on_trunk),
            landing_precedes_it,
            has_every_object: !self.is_shallow
                && !self.project.repo.is_partial()
                && self.project.repo.commit(oid(&case.work.head)).is_ok(),
            later_drop: if is_lost { self.later_drop(seen)? } else { None },
            is_in_question: self.delta.suspects.contains_key(&card.id)
                || self.flags.of(card).is_some(),
        })
    }

    fn is_on_trunk(&self, commit: &Sha) -> bool {
        self.project.repo.commit(oid(commit)).is_ok() && !self.off_trunk.contains(oid(commit))
    }

    /// Whether this clone has had `commit` on the trunk, and has it there no more.
    fn saw_go(&self, commit: &Sha) -> Result<bool> {
        let commit = oid(commit);
        if self.delta.lost.contains(commit) {
            return Ok(true);
        }
        // It may have come and gone between two audits, or before this clone had the card.
        let is_gone = self.options.fresh && !self.is_shallow && self.off_trunk.contains(commit);
        Ok(is_gone && self.trunk.once_had(&self.project.repo, commit)?)
    }

    /// What a merge, later than the observation, did by leaving the landing's change out.
    fn later_drop(&self, seen: &Observation) -> Result<Option<Landing>> {
        let repo = &self.project.repo;
        if !self.is_on_trunk(&seen.commit) || !self.is_on_trunk(&seen.trunk) {
            return Ok(None);
        }
        let found = LandingFinder::new(repo, self.tip, self.project.progress())
            .heads(&[oid(&seen.commit)])?
            .pop();
        let Some(merge) = found.and_then(|(_, found)| found.dropped_by) else { return Ok(None) };
        if repo.reaches(oid(&seen.trunk), oid(&merge))? && seen.removed_by.as_ref() != Some(&merge)
        {
            return Ok(None);
        }
        let landed = repo.commit(oid(&seen.commit))?.time;
        Ok(Some(if landing::is_within_undo_window(landed, repo.commit(oid(&merge))?.time) {
            Landing::by(Presence::Reverted, Method::Revert, merge)
        } else {
            Landing {
                removed_by: Some(merge),
                ..Landing::by(Presence::Landed, seen.method, seen.commit.clone())
            }
        }))
    }
}

/// Where a run of rebased copies of the work's commits begins, if it ends at `last` and has more than
/// that one. A rebase keeps a commit's authorship, whatever it does to the content.
fn base_of_copies(repo: &Repo, work: &Work, last: Oid) -> Result<Option<Sha>> {
    let originals = work.commits.iter().map(|commit| repo.authorship(oid(&commit.sha)));
    let originals = originals.collect::<Result<Vec<_>>>()?;
    let mut first = last;
    while let Some(parent) = repo.commit(first)?.parent() {
        if !originals.contains(&repo.authorship(parent)?) {
            return Ok((first != last).then(|| sha(parent)));
        }
        first = parent;
    }
    Ok(None)
}
