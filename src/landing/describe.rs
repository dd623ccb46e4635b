//! Turning commits into a [`Work`]: its ends, its commits and its fingerprints.

use std::collections::HashSet;

use super::differ::Differ;
use crate::error::Result;
use crate::git::{Edit, Oid, OidSet, Range, Repo, sha};
use crate::model::limits::LISTED;
use crate::model::{RepoPath, Work, WorkCommit, WorkFile};

/// What commits and trees alone say of a piece of work. Fingerprints make a [`Work`] of it.
pub(super) struct WorkOutline {
    pub head: Oid,
    /// The change is measured from here.
    pub base: Option<Oid>,
    /// The work's own commits, oldest first, without merges.
    pub commits: Vec<Oid>,
    /// The whole change.
    pub edits: Vec<Edit>,
    /// Other commits or merges lie between `base` and `head`.
    pub mixed: bool,
}

impl WorkOutline {
    /// All of `range`, which ends at `head`; `None` if it changes nothing. `newest` picks the base
    /// from the range's boundary.
    pub fn of_range(
        repo: &Repo,
        range: &Range,
        head: Oid,
        newest: impl Fn(&[Oid]) -> Result<Option<Oid>>,
    ) -> Result<Option<Self>> {
        let base = newest(&range.boundary())?;
        let edits = repo.diff(base, head)?;
        if edits.is_empty() {
            let Some(earlier) = before_last_merge(repo, head, range)? else { return Ok(None) };
            return Self::of_range(repo, &range.below(earlier), earlier, newest);
        }
        let plain = range.commits.iter().filter(|commit| !commit.is_merge());
        let commits: Vec<_> = plain.map(|commit| commit.id).collect();
        let mixed = commits.len() < range.commits.len();
        Ok(Some(Self { head, base, commits, edits, mixed }))
    }
}

/// The first parent of `head`, if `head` is a merge and that parent is in `range`.
///
/// A branch that merges the trunk in after its own squash no longer differs from the trunk. Its
/// work is what it had just before that merge.
fn before_last_merge(repo: &Repo, head: Oid, range: &Range) -> Result<Option<Oid>> {
    let head = repo.commit(head)?;
    Ok(head.parent().filter(|&parent| head.is_merge() && range.contains(parent)))
}

/// Describes commits as a [`Work`], which is what a board stores and a search looks for.
///
/// A `Work` carries fingerprints of the whole change, of each commit and of each file, so a clone
/// that never had the commits can still recognise them. Each method gives `None` for work that
/// changes nothing, and "cannot tell" if the clone lacks one of the files.
pub struct Describer<'a> {
    repo: &'a Repo,
    differ: &'a Differ<'a>,
}

impl<'a> Describer<'a> {
    pub fn new(repo: &'a Repo, differ: &'a Differ<'a>) -> Self {
        Self { repo, differ }
    }

    /// One commit, against its first parent.
    pub fn commit(&self, commit: Oid) -> Result<Option<Work>> {
        let base = self.repo.commit(commit)?.parent();
        let edits = self.repo.diff(base, commit)?;
        self.describe(&WorkOutline {
            head: commit,
            base,
            commits: vec![commit],
            edits,
            mixed: false,
        })
    }

    /// A card's `own` commits, oldest first, which are in the history of `head`. What the commits
    /// in `trunk` reach counts as the trunk.
    pub fn own(&self, own: &[Oid], head: Oid, trunk: &[Oid]) -> Result<Option<Work>> {
        let (Some(&oldest), Some(&newest)) = (own.first(), own.last()) else { return Ok(None) };
        let own_set: OidSet = own.iter().copied().collect();
        let off_trunk = self.repo.range(&[head], trunk)?;
        let unlanded = off_trunk.above(|id| own_set.contains(&id));
        let before_oldest = self.repo.commit(oldest)?.parent();
        if unlanded.commits.is_empty() {
            return self.already_on_trunk(own, before_oldest, newest);
        }
        // The change is measured from just below the card's commits, which for a stacked branch is
        // the head of the branch below. If the card's branch has also merged in a trunk commit that
        // this head lacks, no one commit is below it, and the change is measured from the trunk.
        let fork_point = self.repo.newest(&off_trunk.boundary())?;
        let boundary = unlanded.boundary();
        let below = self.repo.newest(&boundary)?;
        let has_one_base = self.repo.range(&boundary, below.as_slice())?.commits.is_empty();
        let base = if has_one_base { below } else { fork_point };
        let has_other_commits = unlanded.commits.iter().any(|commit| !own_set.contains(&commit.id));
        let mut edits = self.repo.diff(base, head)?;
        // A file that only other people's commits in between have changed is no part of the work.
        let between = unlanded.commits.iter().filter(|commit| !commit.is_merge());
        let theirs =
            self.paths(between.map(|commit| commit.id).filter(|id| !own_set.contains(id)))?;
        if !theirs.is_empty() {
            let ours = self.paths(own.iter().copied())?;
            edits.retain(|edit| ours.contains(&edit.path) || !theirs.contains(&edit.path));
        }
        let outline = WorkOutline {
            head,
            base,
            commits: own.to_vec(),
            edits,
            mixed: !has_one_base || has_other_commits,
        };
        let Some(work) = self.describe(&outline)? else {
            let Some(earlier) = before_last_merge(self.repo, head, &unlanded)? else {
                return Ok(None);
            };
            return self.own(own, earlier, trunk);
        };
        let floor = if off_trunk.contains(oldest) { fork_point } else { before_oldest };
        Ok(Some(Work { floor: floor.map(sha), ..work }))
    }

    /// Commits that are on the trunk, perhaps among other people's. Only their own paths count.
    fn already_on_trunk(&self, own: &[Oid], base: Option<Oid>, head: Oid) -> Result<Option<Work>> {
        let paths = self.paths(own.iter().copied())?;
        let mut edits = self.repo.diff(base, head)?;
        edits.retain(|edit| paths.contains(&edit.path));
        let mixed = self.repo.range(&[head], base.as_slice())?.commits.len() > own.len();
        let work =
            self.describe(&WorkOutline { head, base, commits: own.to_vec(), edits, mixed })?;
        Ok(work.map(|work| Work { mixed, ..work }))
    }

    /// The paths that `commits` change.
    fn paths(&self, commits: impl Iterator<Item = Oid>) -> Result<HashSet<RepoPath>> {
        let mut paths = HashSet::new();
        for commit in commits {
            let edits = self.repo.diff(self.repo.commit(commit)?.parent(), commit)?;
            paths.extend(edits.into_iter().map(|edit| edit.path));
        }
        Ok(paths)
    }

    /// Adds the fingerprints to an outline.
    pub(super) fn describe(&self, outline: &WorkOutline) -> Result<Option<Work>> {
        if outline.edits.is_empty() {
            return Ok(None);
        }
        let changes = self.differ.changes(&outline.edits)?;
        let mut files = Vec::new();
        if changes.len() <= LISTED {
            for change in &changes {
                files.push(WorkFile {
                    path: change.path.as_stored(),
                    from: change.from.as_ref().map(RepoPath::as_stored),
                    print: self.differ.print(change)?,
                });
            }
        }
        let unlisted = outline.commits.len().saturating_sub(LISTED);
        let commits = outline.commits[unlisted..].iter().map(|&id| self.describe_commit(id));
        Ok(Some(Work {
            branch: None,
            head: sha(outline.head),
            base: outline.base.map(sha),
            floor: outline.base.map(sha),
            mixed: outline.mixed || unlisted > 0,
            commits: commits.collect::<Result<_>>()?,
            print: self.differ.print_all(changes.into_iter())?,
            files,
            told: false,
        }))
    }

    fn describe_commit(&self, commit: Oid) -> Result<WorkCommit> {
        let edits = self.repo.diff(self.repo.commit(commit)?.parent(), commit)?;
        if edits.is_empty() {
            return Ok(WorkCommit { sha: sha(commit), print: None });
        }
        let fingerprint = self.differ.print_all(self.differ.changes(&edits)?.into_iter())?;
        Ok(WorkCommit { sha: sha(commit), print: Some(fingerprint) })
    }
}
