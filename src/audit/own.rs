//! Which commits are a card's own work.
//!
//! They are the commits that were made on its branch, by its worktree's reflog, and those that the
//! branch already had and the trunk lacked. Commits that another card submitted, and commits that
//! only arrived by pull, merge or rebase, are not.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::Trunk;
use super::landing::{Describer, Differ, Judge, Question};
use crate::error::{Code, Error, Result, known};
use crate::git::{Move, Oid, OidSet, ReflogEntry, Repo, oid, sha};
use crate::model::{Card, CardId, Claim, EventId, Sha, State, Verdict, Work};
use crate::store::{Mark, Store, View, worktree};

/// What this clone knew when a claim began, kept in a local file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outset {
    claim: EventId,
    /// The ref for the worktree's HEAD, the length of its reflog, and the last entry.
    head: String,
    entries: usize,
    last: Option<String>,
    /// The branches that existed. A card never follows its worktree onto one of them.
    branches: Vec<String>,
    /// The local trunk, whose unpushed commits are not the card's.
    local_trunk: Option<Sha>,
    start: Trail,
    /// The trail as a hook last saw it, for when the worktree and its reflog are gone.
    seen: Option<Trail>,
}

/// Where a card's worktree has been, and what it made there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Trail {
    branch: Option<String>,
    /// It left the branch on which it was started.
    followed: bool,
    made: Vec<Sha>,
    /// The last commit checked out on the branch.
    tip: Option<Sha>,
    /// A branch that is not the card's, on which the worktree made commits.
    strayed: Option<String>,
}

fn file(card: &CardId) -> String {
    format!("claims/{card}")
}

fn label(entry: &ReflogEntry) -> String {
    format!("{} {} {}", entry.new, entry.at.0, entry.message)
}

impl Outset {
    /// Records the beginning of a claim that this worktree holds.
    pub fn record(
        repo: &Repo,
        store: &Store,
        card: &CardId,
        claim: &Claim,
        trunk: Option<&Trunk>,
    ) -> Result<()> {
        let log = repo.reflog("HEAD")?.unwrap_or_default();
        let outset = Self {
            claim: claim.id.clone(),
            head: repo.head_name(),
            entries: log.len(),
            last: log.last().map(label),
            branches: repo.branches()?,
            local_trunk: trunk
                .map(|trunk| repo.branch_tip(&trunk.branch))
                .transpose()?
                .flatten()
                .map(sha),
            start: Trail {
                branch: claim.branch.clone(),
                tip: claim.base.clone(),
                ..Trail::default()
            },
            seen: None,
        };
        store.save(&file(card), &outset)
    }

    /// The record of a card's current claim, if it began in this clone.
    pub fn load(store: &Store, card: &Card) -> Option<Self> {
        store
            .load::<Self>(&file(&card.id))
            .filter(|outset| card.claim.as_ref().is_some_and(|c| c.id == outset.claim))
    }

    pub fn forget(store: &Store, card: &CardId) {
        let _ = std::fs::remove_file(store.dir().join(file(card)));
    }

    /// The entries since the claim began. `git gc` may have removed earlier ones.
    fn since<'a>(&self, log: &'a [ReflogEntry], claim: &Claim) -> &'a [ReflogEntry] {
        let Some(last) = &self.last else { return log };
        let at = log[..self.entries.min(log.len())].iter().rposition(|entry| label(entry) == *last);
        &log[at.map_or_else(|| log.partition_point(|entry| entry.at < claim.at), |at| at + 1)..]
    }
}

/// Finds cards' work in this clone.
pub struct Finder<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub view: &'a View<'a>,
    pub trunk: &'a Trunk,
}

impl Finder<'_> {
    /// The card's work so far. Having none is an error that says why.
    pub fn work(&self, card: &Card) -> Result<Work> {
        let claim = card.claim.as_ref().ok_or_else(|| no_work(card, "it has not been started"))?;
        let outset = Outset::load(self.store, card);
        let trail = self.trail(card, claim, outset.as_ref())?;
        let branch = trail.as_ref().map_or(&claim.branch, |trail| &trail.branch).clone();
        let on_trunk = branch.as_ref() == Some(&self.trunk.branch);
        let local =
            branch.as_deref().map(|branch| self.repo.branch_tip(branch)).transpose()?.flatten();
        let last_seen = trail.as_ref().and_then(|trail| trail.tip.as_ref()).or(claim.head.as_ref());
        let Some(tip) = local.or(self.present(last_seen)) else {
            return Err(no_work(card, "it has no commits"));
        };

        let mut hidden: Vec<_> =
            [claim.trunk.as_ref(), outset.as_ref().and_then(|o| o.local_trunk.as_ref())]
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
            None if on_trunk && Some(tip) != base => {
                return Err(Error::new(
                    Code::CannotTell,
                    format!(
                        "no reflog says which commits on {} are {}'s",
                        self.trunk.branch, card.id
                    ),
                )
                .hint(format!("name them with `git board done {} --commit REV`", card.id)));
            }
            None => {
                let trunks: Vec<_> = self
                    .trunk
                    .tip
                    .into_iter()
                    .chain(self.repo.branch_tip(&self.trunk.branch)?)
                    .collect();
                seeds.extend(self.plain_commits(tip, &trunks)?);
            }
        }
        let made_any = !seeds.is_empty();
        if let Some(base) =
            base.filter(|_| !on_trunk && trail.as_ref().is_some_and(|trail| !trail.followed))
        {
            seeds.extend(self.plain_commits(base, &hidden)?);
        }
        let own = if seeds.is_empty() {
            seeds
        } else {
            self.select(card, &seeds, self.plain_commits(tip, &hidden)?)?
        };
        let Some(&newest) = own.last() else {
            return Err(match trail.and_then(|trail| trail.strayed) {
                Some(other) => no_work(
                    card,
                    &format!("the commits made here are on {other}, which is not its branch"),
                )
                .hint(format!("on {other}, `git board start {}` moves the card there", card.id)),
                None => no_work(card, "it has no commits of its own"),
            });
        };
        let mut head = if on_trunk { newest } else { tip };
        for later in self
            .plain_commits(head, &[newest].into_iter().chain(self.trunk.tip).collect::<Vec<_>>())?
        {
            head = if self.is_foreign(card, later)? { newest } else { head };
        }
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
    pub fn told(&self, card: &Card, revisions: &[String]) -> Result<Work> {
        let resolve = |revision: &str| {
            self.repo.resolve(if revision.is_empty() { "HEAD" } else { revision }).ok_or_else(
                || {
                    Error::new(
                        Code::InvalidInput,
                        format!("{revision:?} names no commit in this clone"),
                    )
                    .hint("`git log` lists the commits")
                },
            )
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
            if self.is_foreign(card, commit)? {
                return Err(no_work(
                    card,
                    &format!("another card submitted {}", sha(commit).short()),
                ));
            }
            let depth =
                known(self.repo.range(&[head], &[commit]))?.map(|above| above.commits.len());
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

    /// Saves what the reflog says so far, since it disappears with its worktree.
    pub fn remember(&self, card: &Card) -> Result<()> {
        let (Some(claim), Some(outset)) = (&card.claim, Outset::load(self.store, card)) else {
            return Ok(());
        };
        let seen = self.trail(card, claim, Some(&outset))?;
        if seen == outset.seen {
            Ok(())
        } else {
            self.store.save(&file(&card.id), &Outset { seen, ..outset })
        }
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
        for event in card.submission.iter().map(|submission| &submission.id).chain(&claim.progress)
        {
            commits.extend(
                self.view.work(event)?.iter().flat_map(|work| &work.commits).map(|c| oid(&c.sha)),
            );
        }
        Ok(commits)
    }

    /// Whether another card has submitted the commit.
    pub(super) fn is_foreign(&self, card: &Card, commit: Oid) -> Result<bool> {
        let others = self.view.marked(Mark::Submitted(&sha(commit)))?;
        Ok(others.iter().any(|other| {
            other.id != card.id && other.submission.is_some() && other.state != State::Reverted
        }))
    }

    /// Of `candidates`, those that are `seeds` or rebased copies of them, less other cards' commits.
    fn select(&self, card: &Card, seeds: &[Oid], candidates: Vec<Oid>) -> Result<Vec<Oid>> {
        let on_branch: OidSet = candidates.iter().copied().collect();
        let (mut ids, mut copies) = (OidSet::default(), HashSet::new());
        for &seed in seeds {
            if on_branch.contains(&seed) {
                ids.insert(seed);
            } else if !self.is_foreign(card, seed)? {
                copies.extend(known(self.repo.authorship(seed))?);
            }
        }
        let mut own = Vec::new();
        for commit in candidates {
            let seeded = ids.contains(&commit)
                || !copies.is_empty() && copies.contains(&self.repo.authorship(commit)?);
            if seeded && !self.is_foreign(card, commit)? {
                own.push(commit);
            }
        }
        Ok(own)
    }

    fn had_landed(&self, work: &Work, claim: &Claim) -> Result<bool> {
        let Some(then) = self.present(claim.trunk.as_ref()) else { return Ok(false) };
        let findings =
            Judge::new(self.repo, then, &|_, _| ()).works(&[Question { work, since: claim.at }])?;
        Ok(findings.iter().any(|finding| finding.verdict == Verdict::Landed))
    }

    /// `None` where git keeps no reflog.
    fn trail(&self, card: &Card, claim: &Claim, outset: Option<&Outset>) -> Result<Option<Trail>> {
        if let Some(outset) = outset {
            let git_dir = self.repo.git_dir_of(&outset.head);
            if worktree::name(&git_dir) == claim.worktree {
                let log = self.repo.reflog(&outset.head)?;
                return log
                    .map(|log| self.follow(card, outset, outset.since(&log, claim)))
                    .transpose();
            }
        }
        let remembered =
            outset.map(|outset| outset.seen.clone().unwrap_or_else(|| outset.start.clone()));
        let mut trail = remembered.unwrap_or_else(|| Trail {
            branch: claim.branch.clone(),
            followed: true,
            ..Trail::default()
        });
        // The trunk's own reflog mixes every worktree's commits.
        if let Some(branch) = trail.branch.as_ref().filter(|&branch| *branch != self.trunk.branch) {
            let log = self.repo.reflog(&format!("refs/heads/{branch}"))?.unwrap_or_default();
            let made =
                log.iter().filter(|entry| entry.at >= claim.at && entry.action() == Move::Made);
            trail.made.extend(made.map(|entry| sha(entry.new)));
        }
        Ok(Some(trail))
    }

    /// Replays the worktree's moves since the claim began.
    fn follow(&self, card: &Card, outset: &Outset, entries: &[ReflogEntry]) -> Result<Trail> {
        let mut trail = outset.start.clone();
        let (mut current, mut previous) = (trail.branch.clone(), trail.tip.clone());
        // Once the board records work for the claim, its branch is settled.
        let recorded = card.claim.as_ref().filter(|claim| claim.head.is_some());
        for entry in entries {
            let here = current == trail.branch;
            match entry.action() {
                Move::Made if self.is_foreign(card, entry.new)? => {}
                Move::Made if here => trail.made.push(sha(entry.new)),
                Move::Made => trail.strayed.clone_from(&current),
                Move::Switched(to) => {
                    let is_new = to != self.trunk.branch
                        && !outset.branches.iter().any(|branch| branch == to)
                        && recorded.is_none_or(|claim| claim.branch.as_deref() == Some(to));
                    let is_branch =
                        |name: &str| self.repo.branch_tip(name).is_ok_and(|tip| tip.is_some());
                    let names_detached_work = here
                        && previous == Some(sha(entry.new))
                        && !current.as_deref().is_some_and(is_branch);
                    current = Some(to.to_owned());
                    if is_new
                        && current != trail.branch
                        && (trail.made.is_empty() || names_detached_work)
                    {
                        trail.followed |= !names_detached_work;
                        trail.branch.clone_from(&current);
                    }
                }
                Move::Renamed(from, to) => {
                    for name in [&mut current, &mut trail.branch]
                        .into_iter()
                        .filter(|name| name.as_deref() == Some(from))
                    {
                        *name = Some(to.to_owned());
                    }
                }
                Move::Created(_) | Move::Other => {}
            }
            previous = Some(sha(entry.new)).filter(|_| !entry.new.is_null()).or(previous);
            if current == trail.branch {
                trail.tip.clone_from(&previous);
            }
        }
        Ok(trail)
    }
}

fn no_work(card: &Card, why: &str) -> Error {
    Error::new(Code::NoWork, format!("nothing to submit for {}: {why}", card.id))
        .hint("commit the work on the card's branch, or name its commits with `git board done --commit REV`")
}
