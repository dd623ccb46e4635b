//! The commits that a worktree has had since a claim began: how each got there, and which earlier
//! commit it is a rewritten copy of.
//!
//! Each move of HEAD brings some commits and leaves others behind. One that it brings is a copy of one
//! that it lacks if it amends that one, or if the two have the same [`CommitIdentity`].
//!
//! ```text
//! git commit                 brings A
//! git commit                 brings B
//! git history reword HEAD~   brings A', with the author and tree of A, and B', with those of B
//! git commit --amend         brings B'', in the place of B'
//! ```
//!
//! The original of A' is A, and that of B'' is B.

use std::collections::HashSet;

use super::claimed_card::ClaimedCard;
use crate::error::{Result, none_if_unknown};
use crate::git::{CommitIdentity, Oid, OidMap, OidSet, Range, ReflogAction, ReflogEntry, Repo};

/// How a commit was made from an earlier one.
#[derive(Clone, Copy)]
pub(super) struct Rewrite {
    pub from: Oid,
    /// It has the same parents and other files, so somebody has added work to it.
    pub is_edit: bool,
}

pub(super) struct SeenCommits<'a> {
    /// All of them, apart from those that the trunk had at the start.
    pub pool: Range,
    /// The entry that brought each commit. None for those that were there at the start.
    brought_by: OidMap<Oid, Option<&'a ReflogEntry>>,
    rewrites: OidMap<Oid, Rewrite>,
    identities: OidMap<Oid, CommitIdentity>,
}

impl<'a> SeenCommits<'a> {
    /// `entries` are the worktree's moves. `tip` may have been made without one.
    pub fn new(
        claimed: &ClaimedCard<'_>,
        entries: &'a [ReflogEntry],
        tip: Option<Oid>,
    ) -> Result<Self> {
        let repo = claimed.repo;
        let at_start: Vec<_> =
            claimed.base().into_iter().chain(claimed.others_at_start()).collect();
        let entries: Vec<_> =
            entries.iter().filter(|entry| repo.commit(entry.new).is_ok()).collect();
        let visited = entries.iter().map(|entry| entry.new);
        let tips: Vec<_> = at_start.iter().copied().chain(visited).chain(tip).collect();
        let mut seen = Self {
            pool: repo.range(&tips, &claimed.trunk_at_start()?)?,
            brought_by: OidMap::default(),
            rewrites: OidMap::default(),
            identities: OidMap::default(),
        };
        for position in at_start {
            for commit in seen.unseen_below(position) {
                seen.brought_by.insert(commit, None);
            }
        }
        let mut previous = claimed.base();
        for entry in entries {
            let brought = seen.unseen_below(entry.new);
            seen.pair_after(repo, previous, entry, &brought)?;
            seen.brought_by.extend(brought.into_iter().map(|commit| (commit, Some(entry))));
            previous = Some(entry.new);
        }
        if let Some(tip) = tip {
            seen.pair_by_identity(repo, tip, &seen.unseen_below(tip), false)?;
        }
        Ok(seen)
    }

    pub fn was_there_at_start(&self, commit: Oid) -> bool {
        matches!(self.brought_by.get(&commit), Some(None))
    }

    /// The first move that brought `commit`.
    pub fn brought_by(&self, commit: Oid) -> Option<&'a ReflogEntry> {
        self.brought_by.get(&commit).copied().flatten()
    }

    /// Whether `entry` is the first to move to its commit.
    pub fn is_first_visit(&self, entry: &ReflogEntry) -> bool {
        self.brought_by(entry.new).is_some_and(|first| std::ptr::eq(first, entry))
    }

    pub fn rewrite(&self, commit: Oid) -> Option<Rewrite> {
        self.rewrites.get(&commit).copied()
    }

    /// The first version of a commit, which may be the commit itself.
    pub fn original(&self, mut commit: Oid) -> Oid {
        while let Some(rewrite) = self.rewrite(commit) {
            commit = rewrite.from;
        }
        commit
    }

    /// The original of each commit of the pool that `tip` reaches.
    pub fn originals_below(&self, tip: Oid) -> OidSet {
        self.pool.below(tip).commits.iter().map(|commit| self.original(commit.id)).collect()
    }

    /// The commits that `position` reaches and that no move has brought yet.
    fn unseen_below(&self, position: Oid) -> Vec<Oid> {
        let mut unseen = Vec::new();
        let mut visited = OidSet::default();
        let mut to_visit = vec![position];
        while let Some(id) = to_visit.pop() {
            if let Some(at) = self.pool.position(id)
                && !self.brought_by.contains_key(&id)
                && visited.insert(id)
            {
                unseen.push(id);
                to_visit.extend(&self.pool.commits[at].parents);
            }
        }
        unseen
    }

    /// Finds what the commits `brought` by `entry` are copies of. HEAD was at `previous` before it.
    fn pair_after(
        &mut self,
        repo: &Repo,
        previous: Option<Oid>,
        entry: &ReflogEntry,
        brought: &[Oid],
    ) -> Result<()> {
        let action = entry.action();
        if action == ReflogAction::Made && !brought.is_empty() {
            if let Some(previous) = previous.filter(|&previous| self.pool.contains(previous))
                && repo.commit(previous)?.parents == repo.commit(entry.new)?.parents
            {
                return self.pair(repo, previous, entry.new);
            }
            // A cherry-pick is a copy that was made on purpose, as for a backport, and so is new work.
            if !entry.is_part_of_rebase() {
                return Ok(());
            }
        }
        self.pair_by_identity(repo, entry.new, brought, action == ReflogAction::Unknown)
    }

    /// `may_amend` if a tool made the move that does not say when it amends.
    fn pair_by_identity(
        &mut self,
        repo: &Repo,
        position: Oid,
        brought: &[Oid],
        may_amend: bool,
    ) -> Result<()> {
        if brought.is_empty() {
            return Ok(());
        }
        let kept = self.pool.below(position);
        let mut left: Vec<_> = self.pool.commits.iter().rev().map(|commit| commit.id).collect();
        left.retain(|&commit| self.brought_by.contains_key(&commit) && !kept.contains(commit));
        if left.is_empty() {
            return Ok(());
        }
        for &commit in left.iter().chain(brought) {
            if !self.identities.contains_key(&commit) {
                self.identities.insert(commit, repo.identity(commit)?);
            }
        }
        for &commit in brought {
            let new = &self.identities[&commit];
            let mut found = left.iter().copied().find(|old| self.identities[old].is_same(new));
            if found.is_none() && may_amend {
                for &old in left.iter().filter(|&old| self.identities[old].may_be_same(new)) {
                    if found.is_none() && changes_same_file_in_place(repo, old, commit)? {
                        found = Some(old);
                    }
                }
            }
            if let Some(old) = found {
                self.pair(repo, old, commit)?;
            }
        }
        Ok(())
    }

    fn pair(&mut self, repo: &Repo, from: Oid, to: Oid) -> Result<()> {
        let old = repo.commit(from)?;
        let new = repo.commit(to)?;
        let is_edit = old.parents == new.parents && old.tree != new.tree;
        self.rewrites.insert(to, Rewrite { from, is_edit });
        Ok(())
    }
}

/// Whether two commits have the same parents, and change a file in common.
fn changes_same_file_in_place(repo: &Repo, one: Oid, other: Oid) -> Result<bool> {
    let first = repo.commit(one)?;
    if first.parents != repo.commit(other)?.parents {
        return Ok(false);
    }
    let paths: HashSet<_> =
        repo.diff(first.parent(), one)?.into_iter().map(|edit| edit.path).collect();
    Ok(repo.diff(first.parent(), other)?.iter().any(|edit| paths.contains(&edit.path)))
}

/// Some commits, which are also known by their rewritten copies.
pub(super) struct KnownCommits<'a> {
    seen: &'a SeenCommits<'a>,
    pub commits: OidSet,
    /// The original of each that has left the branch, and so may have a copy there.
    originals: OidSet,
    /// The authorship of those too, for copies that this worktree did not see being made.
    authorships: HashSet<blake3::Hash>,
}

impl<'a> KnownCommits<'a> {
    pub fn new(
        repo: &Repo,
        seen: &'a SeenCommits<'a>,
        commits: impl IntoIterator<Item = Oid>,
        branch: &Range,
    ) -> Result<Self> {
        let commits: OidSet = commits.into_iter().collect();
        let mut originals = OidSet::default();
        let mut authorships = HashSet::new();
        for &commit in commits.iter().filter(|&&commit| !branch.contains(commit)) {
            originals.insert(seen.original(commit));
            authorships.extend(none_if_unknown(repo.authorship(commit))?);
        }
        Ok(Self { seen, commits, originals, authorships })
    }

    pub fn has(&self, repo: &Repo, commit: Oid) -> Result<bool> {
        Ok(self.commits.contains(&commit)
            || self.originals.contains(&self.seen.original(commit))
            || !self.authorships.is_empty() && self.authorships.contains(&repo.authorship(commit)?))
    }
}
