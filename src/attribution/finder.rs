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
use crate::store::local::{ClaimBaseline, Local, WorktreeHistory};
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
        let history = self.worktree_history(card, claim, baseline.as_ref())?;
        let history = history.as_ref();
        let branch = history.map_or(&claim.branch, |history| &history.branch).clone();
        let branch = branch.filter(|name| !self.is_revision(name));
        if let Some(history) = history
            && let Some(other) = self.card_with_same_commits(card, claim, history)?
        {
            let message =
                format!("cannot tell which branch is {}'s and which is {other}'s", card.id);
            return Err(Error::new(Code::CannotTell, message)
                .hint(format!("name its commits with `git board done {} --commit REV`", card.id)));
        }
        let on_trunk = branch.as_ref() == Some(&self.trunk.branch);
        let Some(tip) = self.tip_of_work(branch.as_deref(), claim, history)? else {
            return Err(no_work(card, "it has no commits"));
        };
        let base = self.if_in_clone(claim.base.as_ref());
        let old_trunk = self.trunk_at_start(claim, baseline.as_ref())?;

        // Gather the commits that are the card's if the branch still has them, or copies of them.
        let mut wanted = self.recorded_commits(card, claim)?;
        match history {
            Some(history) => wanted.extend(self.made_in_worktree(history)?),
            None if on_trunk && Some(tip) != base => return Err(no_reflog(card, &branch)),
            None => wanted.extend(self.non_merges(tip, &self.trunk_tips()?)?),
        }
        let has_made_commits = !wanted.is_empty();
        let is_on_first_branch = history.is_some_and(|history| !history.has_changed_branch);
        if let Some(base) = base
            && is_on_first_branch
            && !on_trunk
        {
            // What the branch had before `start` counts too.
            wanted.extend(self.non_merges(base, &old_trunk)?);
        }
        wanted.extend(self.earlier_attempts_commits(card)?);

        let mut own = Vec::new();
        if !wanted.is_empty() {
            own = self.select(card, &wanted, self.non_merges(tip, &old_trunk)?)?;
        }
        let Some(&newest) = own.last() else {
            return Err(self.explain_no_commits(card, &branch, history)?);
        };
        let stops_early = on_trunk || self.has_other_cards_commits(card, claim, newest, tip)?;
        let head = if stops_early { newest } else { tip };
        let differ = Differ::new(self.repo);
        let trunk = self.trunk.tip.map_or(old_trunk, |tip| vec![tip]);
        let work = Describer::new(self.repo, &differ).own(&own, head, &trunk)?;
        let work =
            Work { branch, ..work.ok_or_else(|| no_work(card, "its commits change nothing"))? };
        if !has_made_commits && self.had_landed(&work, claim)? {
            return Err(no_work(card, "its branch had landed before it was started"));
        }
        Ok(work)
    }

    /// The branch's tip. If the branch is gone or there was none, the last commit seen in its
    /// place.
    fn tip_of_work(
        &self,
        branch: Option<&str>,
        claim: &Claim,
        history: Option<&WorktreeHistory>,
    ) -> Result<Option<Oid>> {
        if let Some(branch) = branch
            && let Some(tip) = self.repo.branch_tip(branch)?
        {
            return Ok(Some(tip));
        }
        let last_seen = history.and_then(|history| history.tip.as_ref()).or(claim.head.as_ref());
        Ok(self.if_in_clone(last_seen))
    }

    /// The trunk's tips when the claim began. No commit that they reach is the card's.
    fn trunk_at_start(&self, claim: &Claim, baseline: Option<&ClaimBaseline>) -> Result<Vec<Oid>> {
        let local_trunk = baseline.and_then(|baseline| baseline.local_trunk.as_ref());
        let recorded = [claim.trunk.as_ref(), local_trunk];
        let mut tips: Vec<_> =
            recorded.into_iter().filter_map(|sha| self.if_in_clone(sha)).collect();
        if tips.is_empty()
            && let Some(base) = self.if_in_clone(claim.base.as_ref())
            && let Some(trunk) = self.trunk.tip
        {
            tips.extend(self.repo.merge_base(base, trunk)?);
        }
        Ok(tips)
    }

    /// The commits made on the card's branch, and the unlanded ones made on other branches.
    fn made_in_worktree(&self, history: &WorktreeHistory) -> Result<Vec<Oid>> {
        let mut made: Vec<_> = history.made.iter().map(oid).collect();
        if !history.made_elsewhere.is_empty() {
            let elsewhere: Vec<_> = history
                .made_elsewhere
                .iter()
                .filter_map(|sha| self.if_in_clone(Some(sha)))
                .collect();
            let unlanded = self.repo.range(&elsewhere, &self.trunk_tips()?)?;
            made.extend(elsewhere.into_iter().filter(|&commit| unlanded.contains(commit)));
        }
        Ok(made)
    }

    fn explain_no_commits(
        &self,
        card: &Card,
        branch: &Option<String>,
        history: Option<&WorktreeHistory>,
    ) -> Result<Error> {
        let checked_out = self.repo.head()?.branch;
        if history.is_none() && checked_out != *branch {
            return Ok(no_reflog(card, &checked_out));
        }
        let Some(other) = history.and_then(|history| history.other_branch.as_ref()) else {
            return Ok(no_work(card, "it has no commits of its own"));
        };
        let why = format!("the commits made here are on {other}, which is not its branch");
        let hint = format!("on {other}, `git board start {}` moves the card there", card.id);
        Ok(no_work(card, &why).hint(hint))
    }

    /// The work that somebody names, commit by commit or as ranges.
    pub fn named_work(&self, card: &Card, revisions: &[String]) -> Result<Work> {
        let resolve = |revision: &str| {
            self.repo.commit_named(if revision.is_empty() { "HEAD" } else { revision })
        };
        let mut named = Vec::new();
        for revision in revisions {
            match revision.split_once("..") {
                Some((from, to)) => named.extend(self.non_merges(resolve(to)?, &[resolve(from)?])?),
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
            // The more commits there are above one, the older it is.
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
    fn earlier_attempts_commits(&self, card: &Card) -> Result<Vec<Oid>> {
        let Some(attempt) = &card.attempt else { return Ok(Vec::new()) };
        let mut tips = Vec::from_iter(self.if_in_clone(attempt.head.as_ref()));
        if let Some(branch) = attempt.branch.as_ref().filter(|&name| *name != self.trunk.branch) {
            tips.extend(self.repo.branch_tip(branch)?);
            if let Some(remote) = &self.trunk.remote {
                tips.extend(self.repo.remote_tip(remote, branch)?);
            }
        }
        let unlanded =
            none_if_unknown(self.repo.range(&tips, &self.trunk_tips()?))?.unwrap_or_default();
        Ok(unlanded.commits.iter().filter(|c| !c.is_merge()).map(|c| c.id).collect())
    }

    /// The trunk's tip, and that of its local branch.
    fn trunk_tips(&self) -> Result<Vec<Oid>> {
        Ok(self.trunk.tip.into_iter().chain(self.repo.branch_tip(&self.trunk.branch)?).collect())
    }

    /// Whether another card's commits, or rebased copies of them, lie between `newest` and `tip`.
    fn has_other_cards_commits(
        &self,
        card: &Card,
        claim: &Claim,
        newest: Oid,
        tip: Oid,
    ) -> Result<bool> {
        let later = self.non_merges(tip, &[&[newest], self.trunk.tip.as_slice()].concat())?;
        if later.is_empty() {
            return Ok(false);
        }
        let mut theirs = HashSet::new();
        for other in self.view.claimed_in(claim.worktree.as_deref())? {
            if let Some(claim) = other.claim.as_ref().filter(|_| other.id != card.id) {
                for commit in self.recorded_commits(&other, claim)? {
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

    fn if_in_clone(&self, sha: Option<&Sha>) -> Option<Oid> {
        sha.map(oid).filter(|&id| self.repo.commit(id).is_ok())
    }

    fn non_merges(&self, tip: Oid, hidden: &[Oid]) -> Result<Vec<Oid>> {
        let range = self.repo.range(&[tip], hidden)?;
        Ok(range.commits.iter().filter(|c| !c.is_merge()).map(|c| c.id).collect())
    }

    /// The commits that the board already records for this claim.
    fn recorded_commits(&self, card: &Card, claim: &Claim) -> Result<Vec<Oid>> {
        let mut commits = Vec::new();
        let submit = card.submission().map(|submission| &submission.id);
        for event in submit.into_iter().chain(&claim.progress) {
            if let Some(work) = self.view.work(event)? {
                commits.extend(work.commits.iter().map(|commit| oid(&commit.sha)));
            }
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

    /// Of `candidates`, those that are `wanted` or rebased copies of them, less other cards'
    /// commits.
    fn select(&self, card: &Card, wanted: &[Oid], candidates: Vec<Oid>) -> Result<Vec<Oid>> {
        let on_branch: OidSet = candidates.iter().copied().collect();
        let mut unchanged = OidSet::default();
        // The authorship of each wanted commit that has left the branch, and so may have a copy.
        let mut rewritten = HashSet::new();
        for &commit in wanted {
            if on_branch.contains(&commit) {
                unchanged.insert(commit);
            } else if !self.is_submitted_by_another(card, commit)? {
                rewritten.extend(none_if_unknown(self.repo.authorship(commit))?);
            }
        }
        let mut own = Vec::new();
        for commit in candidates {
            let is_wanted = unchanged.contains(&commit)
                || !rewritten.is_empty() && rewritten.contains(&self.repo.authorship(commit)?);
            if is_wanted && !self.is_submitted_by_another(card, commit)? {
                own.push(commit);
            }
        }
        Ok(own)
    }

    /// Whether the trunk already had the work when the claim began.
    fn had_landed(&self, work: &Work, claim: &Claim) -> Result<bool> {
        let Some(then) = self.if_in_clone(claim.trunk.as_ref()) else { return Ok(false) };
        let findings = LandingFinder::new(self.repo, then, &|_, _| ())
            .works(&[Question { work, since: claim.at }])?;
        Ok(findings.iter().any(|finding| finding.verdict == Presence::Landed))
    }
}

fn no_work(card: &Card, why: &str) -> Error {
    Error::new(Code::NoWork, format!("nothing to submit for {}: {why}", card.id)).hint(
        "commit the work on the card's branch, \
         or name its commits with `git board done --commit REV`",
    )
}

fn no_reflog(card: &Card, branch: &Option<String>) -> Error {
    let place = branch.as_deref().unwrap_or("HEAD");
    Error::new(
        Code::CannotTell,
        format!("no reflog says which commits on {place} are {}'s", card.id),
    )
    .hint(format!("name them with `git board done {} --commit REV`", card.id))
}
