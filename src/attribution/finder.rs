//! Finding a card's own commits.
//!
//! They are the commits that were made on its branch, by its worktree's reflog, and those that the
//! branch already had and the trunk lacked. Commits that another card submitted, and commits that
//! only arrived by pull, merge or rebase, are not.

use std::collections::HashSet;

use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Oid, OidSet, Repo, oid, sha};
use crate::landing::{Describer, Differ, LandingFinder, Question};
use crate::model::{Card, Claim, Presence, Sha, State, Work};
use crate::project::{Project, Trunk};
use crate::store::local::Local;
use crate::store::{Mark, View};

/// Finds cards' work in this clone.
pub struct WorkFinder<'a> {
    pub(super) repo: &'a Repo,
    pub(super) local: &'a Local,
    pub(super) view: &'a View<'a>,
    pub(super) trunk: &'a Trunk,
}

impl<'a> WorkFinder<'a> {
    pub fn new(project: &'a Project, view: &'a View<'a>, trunk: &'a Trunk) -> Self {
        Self { repo: &project.repo, local: &project.local, view, trunk }
    }

    /// The card's work so far. Having none is an error that says why.
    pub fn work(&self, card: &Card) -> Result<Work> {
        let claim = card.claim.as_ref().ok_or_else(|| no_work(card, "it has not been started"))?;
        let baseline = self.local.baseline_of(card);
        let trail = self.trail(card, claim, baseline.as_ref())?;
        let branch = trail.as_ref().map_or(&claim.branch, |trail| &trail.branch).clone();
        let branch = branch.filter(|name| !self.is_revision(name));
        if let Some(trail) = &trail
            && let Some(other) = self.rival(card, claim, trail)?
        {
            let message =
                format!("cannot tell which branch is {}'s and which is {other}'s", card.id);
            return Err(Error::new(Code::CannotTell, message)
                .hint(format!("name its commits with `git board done {} --commit REV`", card.id)));
        }
        let on_trunk = branch.as_ref() == Some(&self.trunk.branch);
        let local =
            branch.as_deref().map(|branch| self.repo.branch_tip(branch)).transpose()?.flatten();
        let last_seen = trail.as_ref().and_then(|trail| trail.tip.as_ref()).or(claim.head.as_ref());
        let Some(tip) = local.or(self.present(last_seen)) else {
            return Err(no_work(card, "it has no commits"));
        };

        let mut hidden: Vec<_> =
            [claim.trunk.as_ref(), baseline.as_ref().and_then(|o| o.local_trunk.as_ref())]
                .into_iter()
                .filter_map(|sha| self.present(sha))
                .collect();
        let base = self.present(claim.base.as_ref());
        if let (true, Some(base), Some(trunk)) = (hidden.is_empty(), base, self.trunk.tip) {
            hidden.extend(self.repo.merge_base(base, trunk)?);
        }
        let mut seeds = self.known_commits(card, claim)?;
        match &trail {
            Some(trail) => seeds.extend(trail.made.iter().map(oid)),
            None if on_trunk && Some(tip) != base => return Err(no_reflog(card, &branch)),
            None => seeds.extend(self.plain_commits(tip, &self.trunks()?)?),
        }
        if let Some(trail) = trail.as_ref().filter(|trail| !trail.made_elsewhere.is_empty()) {
            let elsewhere: Vec<_> =
                trail.made_elsewhere.iter().filter_map(|sha| self.present(Some(sha))).collect();
            let unlanded = self.repo.range(&elsewhere, &self.trunks()?)?;
            seeds.extend(elsewhere.into_iter().filter(|&commit| unlanded.contains(commit)));
        }
        let made_any = !seeds.is_empty();
        if let Some(base) =
            base.filter(|_| !on_trunk && trail.as_ref().is_some_and(|trail| !trail.followed))
        {
            seeds.extend(self.plain_commits(base, &hidden)?);
        }
        seeds.extend(self.inherited(card)?);
        let own = if seeds.is_empty() {
            seeds
        } else {
            self.select(card, &seeds, self.plain_commits(tip, &hidden)?)?
        };
        let Some(&newest) = own.last() else {
            let here = self.repo.head()?.branch;
            if trail.is_none() && here != branch {
                return Err(no_reflog(card, &here));
            }
            return Err(match trail.and_then(|trail| trail.strayed) {
                Some(other) => no_work(
                    card,
                    &format!("the commits made here are on {other}, which is not its branch"),
                )
                .hint(format!("on {other}, `git board start {}` moves the card there", card.id)),
                None => no_work(card, "it has no commits of its own"),
            });
        };
        let head =
            if on_trunk || self.is_built_on(card, claim, newest, tip)? { newest } else { tip };
        let differ = Differ::new(self.repo);
        let trunk = self.trunk.tip.map_or(hidden, |tip| vec![tip]);
        let work = Describer::new(self.repo, &differ).own(&own, head, &trunk)?;
        let work =
            Work { branch, ..work.ok_or_else(|| no_work(card, "its commits change nothing"))? };
        if !made_any && self.had_landed(&work, claim)? {
            return Err(no_work(card, "its branch had landed before it was started"));
        }
        Ok(work)
    }

    /// The work that somebody names, commit by commit or as ranges.
    pub fn named_work(&self, card: &Card, revisions: &[String]) -> Result<Work> {
        let resolve = |revision: &str| {
            self.repo.commit_named(if revision.is_empty() { "HEAD" } else { revision })
        };
        let mut named = Vec::new();
        for revision in revisions {
            match revision.split_once("..") {
                Some((from, to)) => {
                    named.extend(self.plain_commits(resolve(to)?, &[resolve(from)?])?)
                }
                None => named.push(resolve(revision)?),
            }
        }
        let Some(head) = self.repo.newest(&named)? else {
            return Err(no_work(card, "the range is empty"));
        };
        let mut own = Vec::new();
        for commit in named {
            if self.is_submitted_by_another(card, commit)? {
                return Err(no_work(
                    card,
                    &format!("another card submitted {}", sha(commit).short()),
                ));
            }
            let depth = none_if_unknown(self.repo.range(&[head], &[commit]))?
                .map(|above| above.commits.len());
            if !self.repo.reaches(head, commit)? {
                return Err(no_work(card, "the commits are not on one branch"));
            }
            own.push((std::cmp::Reverse(depth), commit));
        }
        own.sort();
        own.dedup();
        let own: Vec<_> = own.into_iter().map(|(_, commit)| commit).collect();
        let differ = Differ::new(self.repo);
        let work = Describer::new(self.repo, &differ).own(&own, head, self.trunk.tip.as_slice())?;
        let work = work.ok_or_else(|| no_work(card, "the commits change nothing"))?;
        Ok(Work { branch: self.repo.head()?.branch, told: true, ..work })
    }

    /// The earlier attempt's unlanded commits. They count if the card's branch takes them in.
    fn inherited(&self, card: &Card) -> Result<Vec<Oid>> {
        let Some(attempt) = &card.attempt else { return Ok(Vec::new()) };
        let mut tips = Vec::from_iter(self.present(attempt.head.as_ref()));
        if let Some(branch) = attempt.branch.as_ref().filter(|&name| *name != self.trunk.branch) {
            tips.extend(self.repo.branch_tip(branch)?);
            if let Some(remote) = &self.trunk.remote {
                tips.extend(self.repo.remote_tip(remote, branch)?);
            }
        }
        let unlanded =
            none_if_unknown(self.repo.range(&tips, &self.trunks()?))?.unwrap_or_default();
        Ok(unlanded.commits.iter().filter(|c| !c.is_merge()).map(|c| c.id).collect())
    }

    /// The trunk's tip, and that of its local branch.
    fn trunks(&self) -> Result<Vec<Oid>> {
        Ok(self.trunk.tip.into_iter().chain(self.repo.branch_tip(&self.trunk.branch)?).collect())
    }

    /// Whether another card's commits, or rebased copies of them, lie between `newest` and `tip`.
    fn is_built_on(&self, card: &Card, claim: &Claim, newest: Oid, tip: Oid) -> Result<bool> {
        let later = self.plain_commits(tip, &[&[newest], self.trunk.tip.as_slice()].concat())?;
        if later.is_empty() {
            return Ok(false);
        }
        let mut theirs = HashSet::new();
        for other in self.view.claimed_in(claim.worktree.as_deref())? {
            if let Some(claim) = other.claim.as_ref().filter(|_| other.id != card.id) {
                for commit in self.known_commits(&other, claim)? {
                    theirs.extend(none_if_unknown(self.repo.authorship(commit))?);
                }
            }
        }
        for commit in later {
            if self.is_submitted_by_another(card, commit)?
                || theirs.contains(&self.repo.authorship(commit)?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn present(&self, sha: Option<&Sha>) -> Option<Oid> {
        sha.map(oid).filter(|&id| self.repo.commit(id).is_ok())
    }

    fn plain_commits(&self, tip: Oid, hidden: &[Oid]) -> Result<Vec<Oid>> {
        Ok(self
            .repo
            .range(&[tip], hidden)?
            .commits
            .iter()
            .filter(|c| !c.is_merge())
            .map(|c| c.id)
            .collect())
    }

    /// The commits that the board already records for this claim.
    fn known_commits(&self, card: &Card, claim: &Claim) -> Result<Vec<Oid>> {
        let mut commits = Vec::new();
        for event in
            card.submission().into_iter().map(|submission| &submission.id).chain(&claim.progress)
        {
            commits.extend(
                self.view.work(event)?.iter().flat_map(|work| &work.commits).map(|c| oid(&c.sha)),
            );
        }
        Ok(commits)
    }

    /// Whether another card has submitted the commit.
    pub fn is_submitted_by_another(&self, card: &Card, commit: Oid) -> Result<bool> {
        let others = self.view.marked(Mark::Submitted(&sha(commit)))?;
        Ok(others.iter().any(|other| {
            other.id != card.id && other.submission().is_some() && other.state != State::Reverted
        }))
    }

    /// Of `candidates`, those that are `seeds` or rebased copies of them, less other cards' commits.
    fn select(&self, card: &Card, seeds: &[Oid], candidates: Vec<Oid>) -> Result<Vec<Oid>> {
        let on_branch: OidSet = candidates.iter().copied().collect();
        let (mut ids, mut copies) = (OidSet::default(), HashSet::new());
        for &seed in seeds {
            if on_branch.contains(&seed) {
                ids.insert(seed);
            } else if !self.is_submitted_by_another(card, seed)? {
                copies.extend(none_if_unknown(self.repo.authorship(seed))?);
            }
        }
        let mut own = Vec::new();
        for commit in candidates {
            let seeded = ids.contains(&commit)
                || !copies.is_empty() && copies.contains(&self.repo.authorship(commit)?);
            if seeded && !self.is_submitted_by_another(card, commit)? {
                own.push(commit);
            }
        }
        Ok(own)
    }

    fn had_landed(&self, work: &Work, claim: &Claim) -> Result<bool> {
        let Some(then) = self.present(claim.trunk.as_ref()) else { return Ok(false) };
        let findings = LandingFinder::new(self.repo, then, &|_, _| ())
            .works(&[Question { work, since: claim.at }])?;
        Ok(findings.iter().any(|finding| finding.verdict == Presence::Landed))
    }
}

fn no_work(card: &Card, why: &str) -> Error {
    Error::new(Code::NoWork, format!("nothing to submit for {}: {why}", card.id))
        .hint("commit the work on the card's branch, or name its commits with `git board done --commit REV`")
}

fn no_reflog(card: &Card, branch: &Option<String>) -> Error {
    let place = branch.as_deref().unwrap_or("HEAD");
    Error::new(
        Code::CannotTell,
        format!("no reflog says which commits on {place} are {}'s", card.id),
    )
    .hint(format!("name them with `git board done {} --commit REV`", card.id))
}
