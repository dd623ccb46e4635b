//! Following a card's worktree through its reflog.

use super::baseline::entries_since;
use super::finder::WorkFinder;
use crate::error::{Result, none_if_unknown};
use crate::git::{self, ReflogAction, ReflogEntry, oid, sha};
use crate::model::{Card, CardId, Claim, Sha};
use crate::store::local::{ClaimBaseline, WorktreeHistory, worktree};

/// What becomes of a card when its worktree switches to another branch.
enum Follow {
    /// It stays on its branch.
    No,
    /// It moves if a commit is made there, which shows that this is more than a look at the branch.
    OnFirstCommit,
    Now,
    /// The new branch only gives a name to the detached HEAD that the card was on.
    NewName,
}

/// Notes that the entry's commit was made on the card's branch.
fn add_commit(history: &mut WorktreeHistory, entry: &ReflogEntry) {
    let commit = sha(entry.new);
    if !history.made.contains(&commit) {
        history.made.push(commit);
    }
}

impl WorkFinder<'_> {
    /// Saves what the reflog says so far, since it disappears with its worktree.
    pub fn save_history(&self, card: &Card) -> Result<()> {
        let (Some(claim), Some(mut baseline)) = (&card.claim, self.local.baseline_of(card)) else {
            return Ok(());
        };
        let seen = self.worktree_history(card, claim, Some(&baseline))?;
        if seen == baseline.seen {
            return Ok(());
        }
        baseline.seen = seen;
        self.local.claim_baseline(&card.id).save(&baseline)
    }

    /// What the claim's worktree has done since the claim began. None where git keeps no reflog.
    ///
    /// Without a baseline, or once the worktree is gone, the branch's own reflog stands in.
    pub(super) fn worktree_history(
        &self,
        card: &Card,
        claim: &Claim,
        baseline: Option<&ClaimBaseline>,
    ) -> Result<Option<WorktreeHistory>> {
        let Some(baseline) = baseline else {
            let start = WorktreeHistory {
                branch: claim.branch.clone(),
                has_changed_branch: true,
                ..WorktreeHistory::default()
            };
            return self.add_branch_reflog(claim, start).map(Some);
        };
        let remembered = baseline.seen.as_ref().unwrap_or(&baseline.start);
        if !worktree::holds(&self.repo.git_dir_of(&baseline.head), card) {
            return self.add_branch_reflog(claim, remembered.clone()).map(Some);
        }
        let Some(log) = self.repo.reflog(&baseline.head)? else { return Ok(None) };
        if let Some(entries) = entries_since(baseline, &log) {
            return self.replay(card, baseline, &baseline.start, entries).map(Some);
        }
        // The reflog has expired, perhaps with some of the claim's own entries.
        let left = &log[log.partition_point(|entry| entry.at < claim.at)..];
        let mut history = self.replay(card, baseline, &baseline.start, left)?;
        if remembered.made.iter().any(|commit| !history.made.contains(commit)) {
            history = self.replay(card, baseline, remembered, left)?;
        }
        Ok((!log.is_empty() || !history.made.is_empty()).then_some(history))
    }

    /// Another card of this worktree that the same commits could belong to. This matters only once
    /// the worktree has committed on a second branch, since either card may then be either
    /// branch's.
    pub(super) fn card_with_same_commits(
        &self,
        card: &Card,
        claim: &Claim,
        history: &WorktreeHistory,
    ) -> Result<Option<CardId>> {
        if history.other_branch.is_none()
            || history.made.is_empty()
            || claim.head.is_some()
            || self.repo.head()?.branch == history.branch
        {
            return Ok(None);
        }
        for other in self.view.claimed_in(claim.worktree.as_deref())? {
            if other.id != card.id
                && let Some(theirs) = &other.claim
                && theirs.head.is_none()
                && let Some(found) =
                    self.worktree_history(&other, theirs, self.local.baseline_of(&other).as_ref())?
                && found.made == history.made
            {
                return Ok(Some(other.id));
            }
        }
        Ok(None)
    }

    /// Adds what the branch's reflog says to the history of a worktree that is not here.
    fn add_branch_reflog(
        &self,
        claim: &Claim,
        mut history: WorktreeHistory,
    ) -> Result<WorktreeHistory> {
        // The trunk's own reflog mixes every worktree's commits.
        if let Some(branch) = history.branch.as_ref().filter(|&branch| *branch != self.trunk.branch)
        {
            let log = self.repo.reflog(&format!("refs/heads/{branch}"))?.unwrap_or_default();
            let made = log
                .iter()
                .filter(|entry| entry.at >= claim.at && entry.action() == ReflogAction::Made);
            made.for_each(|entry| add_commit(&mut history, entry));
        }
        Ok(history)
    }

    /// Replays the worktree's moves since the claim began.
    fn replay(
        &self,
        card: &Card,
        baseline: &ClaimBaseline,
        start: &WorktreeHistory,
        entries: &[ReflogEntry],
    ) -> Result<WorktreeHistory> {
        let mut history = start.clone();
        // The branch and the commit that were checked out before each entry.
        let mut current = history.branch.clone();
        let mut previous = history.tip.clone();
        let mut follows_on_commit = false;
        for (n, entry) in entries.iter().enumerate() {
            let here = current == history.branch;
            match entry.action() {
                ReflogAction::Made if self.is_submitted_by_another(card, entry.new)? => {}
                ReflogAction::Made if self.rewords_trunk(entry, previous.as_ref(), &history)? => {}
                ReflogAction::Made if here => add_commit(&mut history, entry),
                ReflogAction::Made if follows_on_commit => {
                    history.branch.clone_from(&current);
                    history.has_changed_branch = true;
                    add_commit(&mut history, entry);
                }
                ReflogAction::Made => {
                    history.other_branch.clone_from(&current);
                    if current.as_ref() != Some(&self.trunk.branch) {
                        history.made_elsewhere.push(sha(entry.new));
                    }
                }
                ReflogAction::Switched(to) => {
                    let from = current.replace(to.to_owned());
                    let keeps_detached_commit = || {
                        here && previous == Some(sha(entry.new))
                            && from.as_deref().is_none_or(|name| self.is_revision(name))
                    };
                    let later = &entries[n..];
                    let follow =
                        self.on_switch(card, baseline, &history, to, keeps_detached_commit, later)?;
                    follows_on_commit = matches!(follow, Follow::OnFirstCommit);
                    history.has_changed_branch |= matches!(follow, Follow::Now);
                    if matches!(follow, Follow::Now | Follow::NewName) {
                        history.branch.clone_from(&current);
                    }
                }
                ReflogAction::Renamed(from, to) => {
                    for name in [&mut current, &mut history.branch] {
                        if name.as_deref() == Some(from) {
                            *name = Some(to.to_owned());
                        }
                    }
                }
                ReflogAction::Created(_) | ReflogAction::Other => {}
            }
            if !entry.new.is_null() {
                previous = Some(sha(entry.new));
            }
            if current == history.branch {
                history.tip.clone_from(&previous);
            }
        }
        Ok(history)
    }

    /// Decides whether the card follows its worktree to the branch `to`. `later` is the rest of the
    /// reflog, in which that branch may be renamed.
    fn on_switch(
        &self,
        card: &Card,
        baseline: &ClaimBaseline,
        history: &WorktreeHistory,
        to: &str,
        keeps_detached_commit: impl FnOnce() -> bool,
        later: &[ReflogEntry],
    ) -> Result<Follow> {
        if to == self.trunk.branch || history.branch.as_deref() == Some(to) {
            return Ok(Follow::No);
        }
        let has_commits = !history.made.is_empty();
        if baseline.branches.iter().any(|branch| branch == to) {
            // Of the branches that are older than the claim, it follows only to the earlier
            // attempt's.
            let earlier = card.attempt.as_ref().and_then(|attempt| attempt.branch.as_deref());
            let resumes =
                !has_commits && earlier == Some(to) && self.may_follow(card, history, &[to]);
            return Ok(if resumes { Follow::OnFirstCommit } else { Follow::No });
        }
        if keeps_detached_commit() {
            let is_allowed = card.submission().is_none()
                || self.may_follow(card, history, &successive_names(to, later));
            return Ok(if is_allowed { Follow::NewName } else { Follow::No });
        }
        if has_commits {
            return Ok(Follow::No);
        }
        let names = successive_names(to, later);
        if !self.may_follow(card, history, &names) {
            return Ok(Follow::No);
        }
        Ok(if self.was_created_here(&names)? { Follow::Now } else { Follow::OnFirstCommit })
    }

    /// Whether an entry only gave a new message to somebody else's commit on the trunk.
    fn rewords_trunk(
        &self,
        entry: &ReflogEntry,
        previous: Option<&Sha>,
        history: &WorktreeHistory,
    ) -> Result<bool> {
        let amended = previous.filter(|_| entry.is_amend() && history.made.is_empty());
        let (Some(old), Some(trunk)) = (amended.map(oid), self.trunk.tip) else { return Ok(false) };
        let tree = |commit| self.repo.commit(commit).ok().map(|commit| commit.tree);
        Ok(tree(old) == tree(entry.new)
            && none_if_unknown(self.repo.reaches(trunk, old))? == Some(true))
    }

    /// Once the board records work for the claim, the card goes only towards that work's branch.
    fn may_follow(&self, card: &Card, history: &WorktreeHistory, names: &[&str]) -> bool {
        let Some(claim) = card.claim.as_ref().filter(|claim| claim.head.is_some()) else {
            return true;
        };
        names.iter().any(|&name| claim.branch.as_deref() == Some(name))
            || history.branch != claim.branch
                && history.made.is_empty()
                && self.is_revision(names[0])
    }

    /// Whether the branch still exists, and was not made from a remote's branch of the same name.
    fn was_created_here(&self, names: &[&str]) -> Result<bool> {
        let first = names[0];
        let last = names[names.len() - 1];
        if self.repo.branch_tip(last)?.is_none() {
            return Ok(false);
        }
        let log = self.repo.reflog(&format!("refs/heads/{last}"))?.unwrap_or_default();
        let is_copy = match log.first().map(ReflogEntry::action) {
            Some(ReflogAction::Created(from)) => from.ends_with(&format!("/{first}")),
            _ => false,
        };
        Ok(!is_copy)
    }

    /// Whether checking out `name` detached HEAD. A deleted branch's name names nothing at all.
    pub(super) fn is_revision(&self, name: &str) -> bool {
        !git::is_valid_name(name)
            || self.repo.branch_tip(name).is_ok_and(|tip| tip.is_none())
                && self.repo.resolve(name).is_some()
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
