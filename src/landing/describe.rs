//! Turning commits into a [`Work`]: its ends, its commits and its fingerprints.

use std::collections::HashSet;

use super::Differ;
use crate::error::Result;
use crate::git::{Edit, Oid, OidSet, Range, Repo, sha};
use crate::model::limits::LISTED;
use crate::model::{RepoPath, Work, WorkCommit, WorkFile};

pub struct Describer<'a> {
    repo: &'a Repo,
    differ: &'a Differ<'a>,
}

/// Each method gives `None` for work that changes nothing.
impl<'a> Describer<'a> {
    pub fn new(repo: &'a Repo, differ: &'a Differ<'a>) -> Self {
        Self { repo, differ }
    }

    /// All of `range`, which ends at `head`. `newest` picks the base from its boundary.
    pub(super) fn range(
        &self,
        range: &Range,
        head: Oid,
        newest: impl Fn(&[Oid]) -> Result<Option<Oid>>,
    ) -> Result<Option<Work>> {
        let base = newest(&range.boundary())?;
        let own: Vec<_> = range.commits.iter().filter(|c| !c.is_merge()).map(|c| c.id).collect();
        let work = self.describe(head, base, &own, self.repo.diff(base, head)?)?;
        match self.before_last_merge(head, range)? {
            Some(earlier) if work.is_none() => self.range(&range.below(earlier), earlier, newest),
            _ => Ok(work
                .map(|work| Work { mixed: work.mixed || own.len() < range.commits.len(), ..work })),
        }
    }

    /// A branch that merges the trunk in after its own squash has no change left. It had one before.
    fn before_last_merge(&self, head: Oid, range: &Range) -> Result<Option<Oid>> {
        let head = self.repo.commit(head)?;
        Ok(head.parent().filter(|&parent| head.is_merge() && range.contains(parent)))
    }

    /// One commit, against its first parent.
    pub fn commit(&self, commit: Oid) -> Result<Option<Work>> {
        let base = self.repo.commit(commit)?.parent();
        self.describe(commit, base, &[commit], self.repo.diff(base, commit)?)
    }

    /// A card's `own` commits, oldest first, in the history of `head`, beside what `trunk` reaches.
    pub fn own(&self, own: &[Oid], head: Oid, trunk: &[Oid]) -> Result<Option<Work>> {
        let (Some(&oldest), Some(&newest)) = (own.first(), own.last()) else { return Ok(None) };
        let is_own: OidSet = own.iter().copied().collect();
        let off = self.repo.range(&[head], trunk)?;
        let unlanded = off.above(|id| is_own.contains(&id));
        let before_all = self.repo.commit(oldest)?.parent();
        if unlanded.commits.is_empty() {
            // They are on the trunk, perhaps among other people's commits: only their paths count.
            let mut paths = HashSet::new();
            for &commit in own {
                let edits = self.repo.diff(self.repo.commit(commit)?.parent(), commit)?;
                paths.extend(edits.into_iter().map(|edit| edit.path));
            }
            let mut edits = self.repo.diff(before_all, newest)?;
            edits.retain(|edit| paths.contains(&edit.path));
            let mixed =
                self.repo.range(&[newest], before_all.as_slice())?.commits.len() > own.len();
            return Ok(self
                .describe(newest, before_all, own, edits)?
                .map(|work| Work { mixed, ..work }));
        }
        // The change is measured from just below the card's commits, which for a stacked branch is
        // its parent's head. If that and a merged-in trunk are unrelated, the trunk it is.
        let meeting = self.repo.newest(&off.boundary())?;
        let boundary = unlanded.boundary();
        let below = self.repo.newest(&boundary)?;
        let stacked = self.repo.range(&boundary, below.as_slice())?.commits.is_empty();
        let base = if stacked { below } else { meeting };
        let Some(work) = self.describe(head, base, own, self.repo.diff(base, head)?)? else {
            return self
                .before_last_merge(head, &unlanded)?
                .map_or(Ok(None), |earlier| self.own(own, earlier, trunk));
        };
        let floor = if off.contains(oldest) { meeting } else { before_all };
        let mixed = work.mixed
            || !stacked
            || unlanded.commits.iter().any(|commit| !is_own.contains(&commit.id));
        Ok(Some(Work { floor: floor.map(sha), mixed, ..work }))
    }

    fn describe(
        &self,
        head: Oid,
        base: Option<Oid>,
        own: &[Oid],
        edits: Vec<Edit>,
    ) -> Result<Option<Work>> {
        if edits.is_empty() {
            return Ok(None);
        }
        let changes = self.differ.changes(&edits)?;
        let mut files = Vec::new();
        for change in changes.iter().filter(|_| changes.len() <= LISTED) {
            let from = change.from.as_ref().map(RepoPath::as_stored);
            files.push(WorkFile {
                path: change.path.as_stored(),
                from,
                print: self.differ.print(change)?,
            });
        }
        let mut commits = Vec::new();
        for &commit in &own[own.len().saturating_sub(LISTED)..] {
            let changes = self
                .differ
                .changes(&self.repo.diff(self.repo.commit(commit)?.parent(), commit)?)?;
            let print = (!changes.is_empty()).then(|| self.differ.print_all(changes.into_iter()));
            commits.push(WorkCommit { sha: sha(commit), print: print.transpose()? });
        }
        Ok(Some(Work {
            branch: None,
            head: sha(head),
            base: base.map(sha),
            floor: base.map(sha),
            mixed: commits.len() < own.len(),
            commits,
            print: self.differ.print_all(changes.into_iter())?,
            files,
            told: false,
        }))
    }
}
