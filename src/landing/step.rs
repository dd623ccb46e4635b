//! What one commit changed, and how that compares with a fingerprint.

use std::sync::OnceLock;

use super::change::{FileChange, shape};
use super::differ::Differ;
use super::revert::RevertMessage;
use crate::error::{Result, none_if_unknown};
use crate::git::{Edit, Oid, Repo};
use crate::model::{Fingerprint, RepoPath, WorkFile};

/// Told how many steps of a long history have been read, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// The change from a commit of the trunk's history to a child of it.
///
/// Making a step compares two trees and reads no file. Comparisons then go from cheap to dear: the
/// set of paths, the change in size, and only then the content. Each is computed once and kept, so
/// one step serves every search and every thread.
pub struct TrunkStep {
    /// The parent that `commit` is compared with. A root commit has none.
    pub before: Option<Oid>,
    pub commit: Oid,
    /// The paths that differ, sorted.
    pub edits: Vec<Edit>,
    /// False if the clone lacks one of the two trees. `edits` is then empty, whatever changed.
    pub(super) has_trees: bool,
    shape: OnceLock<u32>,
    growth: OnceLock<i64>,
    changes: OnceLock<Vec<FileChange>>,
}

fn get_or_try_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl TrunkStep {
    /// A step for each pair of a parent and its child, oldest first.
    pub fn all(
        repo: &Repo,
        pairs: &[(Option<Oid>, Oid)],
        progress: Progress<'_>,
    ) -> Result<Vec<Self>> {
        let ((), edits) = repo.diff_all(progress, |ask| {
            pairs.iter().rev().try_for_each(|&(before, commit)| ask(before, commit))
        })?;
        let step = |(&(before, commit), edits)| Self::new(before, commit, edits);
        Ok(pairs.iter().zip(edits?.into_iter().rev()).map(step).collect())
    }

    /// Compares two commits. A missing tree is no error: see [`Self::has_trees`].
    pub(super) fn read(repo: &Repo, before: Option<Oid>, commit: Oid) -> Result<Self> {
        Ok(match none_if_unknown(repo.diff(before, commit))? {
            Some(edits) => Self::new(before, commit, edits),
            None => Self { has_trees: false, ..Self::new(before, commit, Vec::new()) },
        })
    }

    pub(super) fn new(before: Option<Oid>, commit: Oid, edits: Vec<Edit>) -> Self {
        Self {
            before,
            commit,
            edits,
            has_trees: true,
            shape: OnceLock::new(),
            growth: OnceLock::new(),
            changes: OnceLock::new(),
        }
    }

    pub fn edit(&self, path: &RepoPath) -> Option<&Edit> {
        self.edits.binary_search_by(|edit| edit.path.cmp(path)).ok().map(|n| &self.edits[n])
    }

    /// A hash of the set of paths that the step touches.
    pub fn shape(&self) -> u32 {
        *self.shape.get_or_init(|| shape(self.edits.iter().map(|edit| &edit.path)))
    }

    /// The edits, with each rename as one change.
    pub(crate) fn changes(&self, differ: &Differ<'_>) -> Result<&[FileChange]> {
        get_or_try_init(&self.changes, || differ.changes(&self.edits)).map(Vec::as_slice)
    }

    /// The first of the step's changes that `is_wanted`. A file that the clone lacks may hide a
    /// rename, but it does not hide the others.
    pub(super) fn find_change(
        &self,
        differ: &Differ<'_>,
        is_wanted: impl Fn(&FileChange) -> bool,
    ) -> Result<Option<FileChange>> {
        Ok(match none_if_unknown(self.changes(differ))? {
            Some(changes) => changes.iter().find(|change| is_wanted(change)).cloned(),
            None => differ.visible_changes(&self.edits)?.into_iter().find(is_wanted),
        })
    }

    fn growth(&self, differ: &Differ<'_>) -> Result<i64> {
        let sum = || self.edits.iter().map(|edit| differ.growth(edit.before, edit.after)).sum();
        get_or_try_init(&self.growth, sum).copied()
    }

    fn has_shape_and_growth(&self, differ: &Differ<'_>, shape: u32, growth: i64) -> Result<bool> {
        Ok(!self.edits.is_empty() && self.shape() == shape && self.growth(differ)? == growth)
    }

    /// Whether the step takes back an earlier one and makes no other change.
    pub fn undoes(&self, differ: &Differ<'_>, earlier: &Self) -> Result<bool> {
        if self.edits.is_empty() || self.shape() != earlier.shape() {
            return Ok(false);
        }
        if self.restores(&earlier.edits) {
            return Ok(true);
        }
        Ok(self.growth(differ)? == -earlier.growth(differ)?
            && earlier.equals(differ, &self.inverse(differ)?)?)
    }

    /// Whether the step is `edits` backwards, object for object. This reads no file.
    pub(super) fn restores(&self, edits: &[Edit]) -> bool {
        let is_opposite = |(ours, theirs): (&Edit, &Edit)| {
            ours.path == theirs.path && ours.before == theirs.after && ours.after == theirs.before
        };
        self.edits.len() == edits.len() && self.edits.iter().zip(edits).all(is_opposite)
    }

    /// Whether the step makes this change and no other.
    pub fn equals(&self, differ: &Differ<'_>, fingerprint: &Fingerprint) -> Result<bool> {
        Ok(self.has_shape_and_growth(differ, fingerprint.shape, fingerprint.growth)?
            && differ.print_all(self.changes(differ)?.iter().cloned())? == *fingerprint)
    }

    /// Whether the step makes this change to one file, among any others.
    pub fn changes_file(&self, differ: &Differ<'_>, file: &WorkFile) -> Result<bool> {
        let Some(edit) = self.edit(&file.path) else { return Ok(false) };
        // A file that is there before and after is no part of a rename.
        let change = if edit.before.is_some() && edit.after.is_some() {
            let Edit { path, before, after } = edit.clone();
            Some(FileChange { path, from: None, before, after })
        } else if let Some(changes) = none_if_unknown(self.changes(differ))? {
            let found = changes.binary_search_by(|change| change.path.cmp(&file.path));
            found.ok().map(|n| changes[n].clone())
        } else {
            self.find_change(differ, |change| change.path == file.path)?
        };
        let Some(change) = change else { return Ok(false) };
        Ok(differ.growth(change.before, change.after)? == file.print.growth
            && differ.print(&change)? == file.print)
    }

    /// Whether the step takes this change back and makes no other.
    pub fn inverts(&self, differ: &Differ<'_>, fingerprint: &Fingerprint) -> Result<bool> {
        let growth = fingerprint.growth.saturating_neg();
        Ok(self.has_shape_and_growth(differ, fingerprint.shape, growth)?
            && self.inverse(differ)? == *fingerprint)
    }

    /// The fingerprint of the change that this step takes back.
    pub fn inverse(&self, differ: &Differ<'_>) -> Result<Fingerprint> {
        differ.print_all(self.changes(differ)?.iter().map(FileChange::inverse))
    }

    /// The commits that the message says it reverts: a hint where to look, never proof.
    pub fn claims_to_revert(&self, repo: &Repo) -> Result<Vec<Oid>> {
        let message = RevertMessage::parse(&self.message(repo)?);
        Ok(message.named.iter().filter_map(|name| resolve(repo, name)).collect())
    }

    pub(super) fn message(&self, repo: &Repo) -> Result<String> {
        let (_, message) = repo.parents_and_message(self.commit)?;
        Ok(String::from_utf8_lossy(&message).into_owned())
    }
}

/// The commit that a message names in hexadecimal. A full name needs no object to be here.
pub fn resolve(repo: &Repo, name: &str) -> Option<Oid> {
    name.parse().ok().or_else(|| repo.commit_named(name).ok())
}
