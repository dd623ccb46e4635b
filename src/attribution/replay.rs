//! Following a card through its worktree's reflog, to the branch on which it is worked on.
//!
//! Only that reflog records which branch was checked out when. Where its words do not say, the
//! branches' own reflogs and the present HEAD do.

use std::cell::OnceCell;

use super::claimed_card::ClaimedCard;
use super::incoming::was_on_target;
use super::other_branches::was_cut_from;
use super::other_cards::is_submitted_by_another;
use super::seen::SeenCommits;
use crate::error::{Result, none_if_unknown};
use crate::git::{self, Oid, ReflogAction, ReflogEntry, oid, sha};
use crate::model::{Sha, State};
use crate::store::local::{ClaimBaseline, WorktreeHistory};

/// What becomes of a card when its worktree switches to another branch.
enum Follow {
    /// It stays on its branch.
    No,
    /// It moves if a commit is made there, which shows that this is more than a look at the branch.
    OnFirstCommit,
    Now,
}

/// Goes through a worktree's reflog, entry by entry.
pub(super) struct Replay<'a> {
    claimed: &'a ClaimedCard<'a>,
    baseline: &'a ClaimBaseline,
    entries: &'a [ReflogEntry],
    /// Needed only for the moves of other tools.
    seen: OnceCell<SeenCommits<'a>>,
    history: WorktreeHistory,
    /// The branch or the revision that is checked out before the next entry, and its commit.
    current: Option<String>,
    previous: Option<Sha>,
    follows_on_commit: bool,
    /// An entry has moved HEAD without saying to which branch.
    is_unsure_of_branch: bool,
}

impl<'a> Replay<'a> {
    pub fn new(
        claimed: &'a ClaimedCard<'a>,
        baseline: &'a ClaimBaseline,
        start: &WorktreeHistory,
        entries: &'a [ReflogEntry],
    ) -> Self {
        Self {
            entries,
            seen: OnceCell::new(),
            claimed,
            baseline,
            history: start.clone(),
            current: start.branch.clone(),
            previous: start.tip.clone(),
            follows_on_commit: false,
            is_unsure_of_branch: false,
        }
    }

    fn is_detached(&self) -> bool {
        self.current.as_deref().is_none_or(|name| is_revision(self.claimed, name))
    }

    fn is_here(&self) -> bool {
        self.current == self.history.branch
    }

    pub fn run(mut self) -> Result<WorktreeHistory> {
        let entries = self.entries;
        for (n, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.new.is_null()) {
            let later = &entries[n..];
            if self.claimed.claim.branch.is_none()
                && self.reaches_recorded_head(entry)
                && self.is_detached()
            {
                self.history.branch.clone_from(&self.current);
            }
            match entry.action() {
                ReflogAction::Switched(to) => {
                    self.is_unsure_of_branch = false;
                    if self.only_detached_at(to, &later[1..])? {
                        self.switch(&entry.new.to_string(), entry, later)?;
                    } else {
                        self.switch(to, entry, later)?;
                    }
                }
                ReflogAction::Renamed(from, to) => {
                    for name in [&mut self.current, &mut self.history.branch] {
                        if name.as_deref() == Some(from) {
                            *name = Some(to.to_owned());
                        }
                    }
                }
                ReflogAction::Made => {
                    if self.is_unsure_of_branch {
                        self.find_branch(entry, later)?;
                    }
                    self.commit(entry, true)?;
                }
                ReflogAction::Unknown => {
                    self.is_unsure_of_branch = true;
                    if self.previous != Some(sha(entry.new))
                        && self.claimed.repo.commit(entry.new).is_ok()
                    {
                        self.unexplained_move(entry, later)?;
                    }
                }
                ReflogAction::Took | ReflogAction::Created(_) => {}
            }
            self.previous = Some(sha(entry.new));
            if self.is_here() {
                self.history.tip.clone_from(&self.previous);
            }
        }
        Ok(self.history)
    }

    /// Whether a switch to `branch` was a `git switch --detach`, which logs the same words. It was if
    /// the commit made next is not the branch's, and HEAD is next seen detached.
    fn only_detached_at(&self, branch: &str, later: &[ReflogEntry]) -> Result<bool> {
        let repo = self.claimed.repo;
        let is_switch = |entry: &ReflogEntry| matches!(entry.action(), ReflogAction::Switched(_));
        let (stay, rest) = later.split_at(later.iter().position(is_switch).unwrap_or(later.len()));
        let is_commit = |entry: &&ReflogEntry| entry.action() == ReflogAction::Made;
        let mut before_rebase = stay.iter().take_while(|entry| !entry.is_part_of_rebase());
        let Some(made) = before_rebase.find(is_commit) else { return Ok(false) };
        let is_detached = match rest.first() {
            Some(next) => next.leaves_detached_head(),
            None => repo.read_symbolic(&self.baseline.head)?.is_none(),
        };
        if !is_detached || is_revision(self.claimed, branch) {
            return Ok(false);
        }
        let log = repo.reflog(&format!("refs/heads/{branch}"))?;
        Ok(log.is_some_and(|log| log.iter().all(|logged| logged.new != made.new)))
    }

    /// A move of HEAD by another tool. It is taken for a commit, unless it went to the target's history.
    fn unexplained_move(&mut self, entry: &ReflogEntry, later: &[ReflogEntry]) -> Result<()> {
        self.find_branch(entry, later)?;
        let is_on_local_target =
            self.claimed.is_target(self.current.as_deref()) && self.claimed.target.remote.is_none();
        if is_on_local_target
            || self.reaches_recorded_head(entry)
            || none_if_unknown(was_on_target(self.claimed, entry))? == Some(false)
        {
            self.commit(entry, false)?;
        }
        Ok(())
    }

    /// Works out which branch an entry moved: one whose own reflog has the same commit, or else none.
    fn find_branch(&mut self, entry: &ReflogEntry, later: &[ReflogEntry]) -> Result<()> {
        let repo = self.claimed.repo;
        let log_of = |branch: &str| repo.reflog(&format!("refs/heads/{branch}"));
        let has_commit = |log: &[ReflogEntry]| log.iter().any(|logged| logged.new == entry.new);
        let present = repo.head()?.branch.filter(|_| repo.head_name() == self.baseline.head);
        if let Some(branch) = self.current.as_ref().filter(|name| !is_revision(self.claimed, name))
        {
            let moved_with_head = |log: &[ReflogEntry]| {
                log.iter().any(|logged| (logged.new, logged.at) == (entry.new, entry.at))
            };
            if log_of(branch)?.is_none_or(|log| moved_with_head(&log)) {
                return Ok(());
            }
        }
        if let Some(present) = &present
            && log_of(present)?.is_some_and(|log| has_commit(&log))
            && !self.claimed.is_target(Some(present))
        {
            return self.switch(present, entry, later);
        }
        let name = entry.new.to_string();
        if self.reaches_recorded_head(entry)
            || self.history.has_commits() && self.continues_work(entry)?
        {
            self.history.branch = Some(name.clone());
            self.current = Some(name);
            return Ok(());
        }
        self.switch(&name, entry, later)
    }

    fn seen(&self) -> Result<&SeenCommits<'a>> {
        if let Some(seen) = self.seen.get() {
            return Ok(seen);
        }
        let seen = SeenCommits::new(self.claimed, self.entries, None)?;
        Ok(self.seen.get_or_init(|| seen))
    }

    /// Whether another tool's move carries the card's work on, rather than going to another line of it.
    ///
    /// It does if it keeps the card's newest commit, or a copy. If HEAD was on the card's work, it may
    /// also drop commits, by a squash or a step back.
    fn continues_work(&self, entry: &ReflogEntry) -> Result<bool> {
        let Some(seen) = none_if_unknown(self.seen())? else { return Ok(false) };
        let kept = seen.originals_below(entry.new);
        let is_kept = |commit: &Sha| kept.contains(&seen.original(oid(commit)));
        if !self.history.made.iter().chain(&self.history.moved_to).any(is_kept) {
            return Ok(false);
        }
        let Some(tip) = &self.history.tip else { return Ok(true) };
        let is_step_back = || seen.pool.below(oid(tip)).contains(entry.new);
        Ok(is_kept(tip) || self.is_here() && (seen.is_first_visit(entry) || is_step_back()))
    }

    /// Whether `entry` is the first to move to the head that the board records for the claim.
    fn reaches_recorded_head(&self, entry: &ReflogEntry) -> bool {
        let first = || self.entries.iter().find(|earlier| earlier.new == entry.new);
        self.claimed.claim.head == Some(sha(entry.new))
            && first().is_some_and(|first| std::ptr::eq(first, entry))
    }

    /// Whether another tool's move went to a commit that is no news: somebody else's from before the
    /// claim, or once the card has commits, one that the worktree has had in some version.
    fn is_old(&self, entry: &ReflogEntry) -> Result<bool> {
        let Some(seen) = none_if_unknown(self.seen())? else { return Ok(false) };
        let original = seen.original(entry.new);
        if self.history.has_commits() {
            return Ok(original != entry.new || !seen.is_first_visit(entry));
        }
        let mut others = self.claimed.others_at_start().into_iter();
        Ok(others.any(|other| seen.pool.below(other).contains(original))
            && !self.baseline.own.contains(&sha(original)))
    }

    /// `is_certain` if git says that it made the commit.
    fn commit(&mut self, entry: &ReflogEntry, is_certain: bool) -> Result<()> {
        let ClaimedCard { view, card, .. } = self.claimed;
        let is_own_submission =
            card.submissions().any(|submission| submission.head == sha(entry.new));
        if !is_own_submission && is_submitted_by_another(view, card, entry.new)? {
            return Ok(());
        }
        if self.rewords_target(entry)? {
            self.history.reworded.push(sha(entry.new));
            return Ok(());
        }
        if !is_certain && self.is_old(entry)? {
            return Ok(());
        }
        if !self.is_here() && self.follows_on_commit {
            self.history.branch.clone_from(&self.current);
        }
        if self.is_here() {
            let commits =
                if is_certain { &mut self.history.made } else { &mut self.history.moved_to };
            add_once(commits, entry.new);
        } else {
            self.history.other_branch.clone_from(&self.current);
            if is_certain && !self.claimed.is_target(self.current.as_deref()) {
                self.history.made_elsewhere.push(sha(entry.new));
            }
        }
        Ok(())
    }

    /// Whether an entry only gave a new message to somebody else's commit on the target.
    fn rewords_target(&self, entry: &ReflogEntry) -> Result<bool> {
        let repo = self.claimed.repo;
        let old = self.previous.as_ref().filter(|_| !self.history.has_commits()).map(oid);
        let (Some(old), Some(target)) = (old, self.claimed.target.tip) else { return Ok(false) };
        let (Ok(before), Ok(after)) = (repo.commit(old), repo.commit(entry.new)) else {
            return Ok(false);
        };
        let is_same_change = before.tree == after.tree && before.parents == after.parents;
        Ok(is_same_change && none_if_unknown(repo.reaches(target, old))? == Some(true))
    }

    /// `later` is the rest of the reflog, in which the branch `to` may be renamed.
    fn switch(&mut self, to: &str, entry: &ReflogEntry, later: &[ReflogEntry]) -> Result<()> {
        let names_detached_work =
            self.is_here() && self.previous == Some(sha(entry.new)) && self.is_detached();
        let follow = self.on_switch(to, names_detached_work, later)?;
        self.current = Some(to.to_owned());
        self.follows_on_commit = matches!(follow, Follow::OnFirstCommit);
        if matches!(follow, Follow::Now) {
            self.history.branch.clone_from(&self.current);
        }
        Ok(())
    }

    fn on_switch(
        &self,
        to: &str,
        names_detached_work: bool,
        later: &[ReflogEntry],
    ) -> Result<Follow> {
        let ClaimedCard { card, claim, .. } = self.claimed;
        if self.claimed.is_target(Some(to)) || self.history.branch.as_deref() == Some(to) {
            return Ok(Follow::No);
        }
        let names = successive_names(to, later);
        if claim.head.is_some() && names.iter().any(|&name| claim.branch.as_deref() == Some(name)) {
            // The board records the card's work there.
            return Ok(Follow::Now);
        }
        let has_commits = self.history.has_commits();
        if self.baseline.branches.iter().any(|branch| branch == to) {
            // Of the branches that are older than the claim, it follows only to the earlier attempt's.
            let earlier = card.attempt.as_ref().and_then(|attempt| attempt.branch.as_deref());
            let resumes = !has_commits && earlier == Some(to) && self.may_follow(&[to]);
            return Ok(if resumes { Follow::OnFirstCommit } else { Follow::No });
        }
        if names_detached_work {
            let is_allowed = card.last_delivery().is_none() || self.may_follow(&names);
            return Ok(if is_allowed { Follow::Now } else { Follow::No });
        }
        if has_commits || !self.may_follow(&names) || self.is_another_cards(to)? {
            return Ok(Follow::No);
        }
        Ok(if self.was_created_here(&names)? { Follow::Now } else { Follow::OnFirstCommit })
    }

    /// Whether this card has a branch of its own, and another card was started on `branch`.
    fn is_another_cards(&self, branch: &str) -> Result<bool> {
        let own = self.history.branch.as_deref();
        if own.is_none() || self.claimed.is_target(own) {
            return Ok(false);
        }
        let mut others =
            self.claimed.other_cards()?.iter().filter(|other| other.state == State::Started);
        Ok(others.any(|other| {
            other.claim.as_ref().is_some_and(|claim| claim.branch.as_deref() == Some(branch))
        }))
    }

    /// Once the board records work for the claim, the card passes only through detached HEADs on its
    /// way to that work's branch.
    fn may_follow(&self, names: &[&str]) -> bool {
        let claim = self.claimed.claim;
        let is_passing_through = || {
            self.history.branch != claim.branch
                && !self.history.has_commits()
                && is_revision(self.claimed, names[0])
        };
        claim.head.is_none() || is_passing_through()
    }

    /// Whether the branch still exists, and was not made from a remote's branch of the same name.
    fn was_created_here(&self, names: &[&str]) -> Result<bool> {
        let repo = self.claimed.repo;
        let first = names[0];
        let last = names[names.len() - 1];
        Ok(repo.branch_tip(last)?.is_some() && !was_cut_from(repo, last, first)?)
    }
}

/// The names that a branch has in turn, as `entries` rename it.
fn successive_names<'a>(first: &'a str, entries: &'a [ReflogEntry]) -> Vec<&'a str> {
    let mut names = vec![first];
    for entry in entries {
        if let ReflogAction::Renamed(from, to) = entry.action()
            && names.last() == Some(&from)
        {
            names.push(to);
        }
    }
    names
}

pub(super) fn add_once(commits: &mut Vec<Sha>, commit: Oid) {
    let commit = sha(commit);
    if !commits.contains(&commit) {
        commits.push(commit);
    }
}

/// Whether checking out `name` detached HEAD. A deleted branch's name names nothing at all.
pub(super) fn is_revision(claimed: &ClaimedCard<'_>, name: &str) -> bool {
    let repo = claimed.repo;
    !git::is_valid_name(name)
        || repo.branch_tip(name).is_ok_and(|tip| tip.is_none()) && repo.resolve(name).is_some()
}
