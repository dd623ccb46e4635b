//! The work that a search looks for, in the form in which it is compared with trunk commits.

use super::change::shape;
use super::describe::WorkOutline;
use super::differ::Differ;
use super::step::TrunkStep;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Edit, Oid, Repo, oid};
use crate::model::{Fingerprint, RepoPath, Work, WorkFile};

/// A piece of work, with as much as this clone knows of it.
///
/// A clone usually has both the fingerprints and the commits. A clone that never fetched the branch
/// has only the fingerprints, from the board. A partial clone that is asked about a branch may have
/// only the commits and trees, since a fingerprint needs the files.
pub struct SoughtWork<'a> {
    pub head: Oid,
    pub base: Option<Oid>,
    /// Whether `head` and `base` are in this clone.
    pub has_commits: bool,
    /// The commits may not add up to the whole change. See [`Work::mixed`].
    pub mixed: bool,
    /// The change from `base` to `head`.
    pub whole: SoughtChange,
    /// The change of each commit that has one, oldest first.
    pub commits: Vec<SoughtChange>,
    /// Each file's fingerprint. Empty if there are too many, or if the files cannot be read.
    pub files: &'a [WorkFile],
}

/// The whole change of a piece of work, or the change of one of its commits.
pub struct SoughtChange {
    /// The commit that made the change; for the whole change, the head.
    pub commit: Oid,
    /// What `commit` is compared with, if that is not its first parent.
    base: Option<Oid>,
    pub shape: u32,
    /// `None` if the clone lacks a file that is needed to compute it.
    pub fingerprint: Option<Fingerprint>,
}

impl<'a> SoughtWork<'a> {
    pub fn new(repo: &Repo, work: &'a Work) -> Self {
        let head = oid(&work.head);
        let base = work.base.as_ref().map(oid);
        let change = |commit, base, fingerprint: Fingerprint| SoughtChange {
            commit,
            base,
            shape: fingerprint.shape,
            fingerprint: Some(fingerprint),
        };
        let commits = work.commits.iter().filter_map(|c| Some(change(oid(&c.sha), None, c.print?)));
        Self {
            head,
            base,
            has_commits: base.into_iter().chain([head]).all(|id| repo.commit(id).is_ok()),
            mixed: work.mixed,
            whole: change(head, base, work.print),
            commits: commits.collect(),
            files: &work.files,
        }
    }

    /// Work that could not be described, because the clone lacks some of its files.
    pub fn with_missing_files(
        repo: &Repo,
        differ: &Differ<'_>,
        work: &WorkOutline,
    ) -> Result<Self> {
        let change = |commit, base, edits: &[Edit]| -> Result<_> {
            let fingerprint =
                differ.changes(edits).and_then(|all| differ.print_all(all.into_iter()));
            let shape = shape(edits.iter().map(|edit| &edit.path));
            Ok(SoughtChange { commit, base, shape, fingerprint: none_if_unknown(fingerprint)? })
        };
        let mut commits = Vec::new();
        for &commit in &work.commits {
            let edits = repo.diff(repo.commit(commit)?.parent(), commit)?;
            if !edits.is_empty() {
                commits.push(change(commit, None, &edits)?);
            }
        }
        Ok(Self {
            head: work.head,
            base: work.base,
            has_commits: true,
            mixed: work.mixed,
            whole: change(work.head, work.base, &work.edits)?,
            commits,
            files: &[],
        })
    }

    /// Whether the clone lacks a file that one of the changes touches.
    pub fn has_missing_files(&self) -> bool {
        self.changes().any(|change| change.fingerprint.is_none())
    }

    /// The paths of [`Self::files`].
    pub fn listed_paths(&self) -> impl Iterator<Item = &'a RepoPath> {
        self.files.iter().flat_map(WorkFile::paths)
    }

    /// The change of each commit, and then the whole change.
    pub fn changes(&self) -> impl Iterator<Item = &SoughtChange> {
        self.commits.iter().chain([&self.whole])
    }

    /// Whether `commit` is the head or one of the work's commits.
    pub fn has_commit(&self, commit: Oid) -> bool {
        self.changes().any(|change| change.commit == commit)
    }
}

impl SoughtChange {
    /// Whether `step` makes this change and no other.
    pub fn is_made_by(&self, repo: &Repo, differ: &Differ<'_>, step: &TrunkStep) -> Result<bool> {
        let by_fingerprint = |fingerprint: &_| step.equals(differ, fingerprint);
        self.compare(repo, step, by_fingerprint, |edits| step.edits == edits)
    }

    /// Whether `step` takes this change back and makes no other.
    pub fn is_undone_by(&self, repo: &Repo, differ: &Differ<'_>, step: &TrunkStep) -> Result<bool> {
        let by_fingerprint = |fingerprint: &_| step.inverts(differ, fingerprint);
        self.compare(repo, step, by_fingerprint, |edits| step.restores(edits))
    }

    /// Compares by fingerprint, or by object ids where a file is missing. Ids can only say yes:
    /// the same change to another version of a file has other ids.
    fn compare(
        &self,
        repo: &Repo,
        step: &TrunkStep,
        by_fingerprint: impl Fn(&Fingerprint) -> Result<bool>,
        by_ids: impl Fn(&[Edit]) -> bool,
    ) -> Result<bool> {
        if step.edits.is_empty() || step.shape() != self.shape {
            return Ok(false);
        }
        if let Some(fingerprint) = &self.fingerprint
            && let Some(answer) = none_if_unknown(by_fingerprint(fingerprint))?
        {
            return Ok(answer);
        }
        let base = self.base.or(repo.commit(self.commit)?.parent());
        if by_ids(&repo.diff(base, self.commit)?) {
            return Ok(true);
        }
        Err(Error::new(Code::CannotTell, "this clone lacks a file that the two changes touch"))
    }
}
