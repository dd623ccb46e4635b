//! One file of a piece of work, followed through the trunk's history.

use std::rc::Rc;

use super::change::{FileChange, Text};
use super::{Differ, TrunkStep};
use crate::error::Result;
use crate::git::{Entry, Oid, Repo};
use crate::model::RepoPath;
use crate::model::patch::Patch;

pub struct Tracked {
    pub change: FileChange,
    /// Where the trunk keeps the file, which it may have renamed.
    pub path: RepoPath,
    /// The trunk's version, now and before the step that last changed it.
    now: Option<Entry>,
    previous: Option<Entry>,
    /// What the trunk has under the name that the work renamed away.
    left_behind: Option<Entry>,
    /// The trunk's versions on either side of the landing.
    landing: Option<(Option<Entry>, Option<Entry>)>,
    /// Whether the current step changed the file.
    pub touched: bool,
    /// A merge that left some of the work out kept this file's change.
    pub was_kept: bool,
    patch: Option<Option<Rc<Patch<Text>>>>,
    present: Option<bool>,
    absent: Option<bool>,
}

impl Tracked {
    /// Begins to follow `change` from the trunk's commit `at`.
    pub fn new(repo: &Repo, change: FileChange, at: Option<Oid>) -> Result<Self> {
        let entry = |path: Option<&RepoPath>| {
            at.zip(path).map_or(Ok(None), |(at, path)| repo.entry(at, path))
        };
        let (now, left_behind) = (entry(Some(&change.path))?, entry(change.from.as_ref())?);
        Ok(Self::with(change, now, left_behind))
    }

    /// Begins to follow `change` from just before it.
    pub fn before(change: FileChange) -> Self {
        let (before, is_rename) = (change.before, change.from.is_some());
        Self::with(change, before.filter(|_| !is_rename), before.filter(|_| is_rename))
    }

    /// Begins to follow `change` from just after it.
    pub fn after(change: FileChange) -> Self {
        let now = change.after;
        Self::with(change, now, None)
    }

    fn with(change: FileChange, now: Option<Entry>, left_behind: Option<Entry>) -> Self {
        let (path, previous) = (change.path.clone(), now.or(left_behind));
        Self {
            change,
            path,
            now,
            previous,
            left_behind,
            landing: None,
            touched: false,
            was_kept: false,
            patch: None,
            present: None,
            absent: None,
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.change.from.iter().chain([&self.path])
    }

    /// Takes a step. If it renames the file to a path that `is_free`, follows it there and returns true.
    pub fn advance(
        &mut self,
        differ: &Differ<'_>,
        step: &TrunkStep,
        is_free: impl Fn(&RepoPath) -> bool,
    ) -> Result<bool> {
        let (edit, left) =
            (step.edit(&self.path), self.change.from.as_ref().and_then(|from| step.edit(from)));
        self.touched = edit.is_some() || left.is_some();
        if !self.touched {
            return Ok(false);
        }
        (self.previous, self.present, self.absent) = (self.now.or(self.left_behind), None, None);
        self.now = edit.map_or(self.now, |edit| edit.after);
        self.left_behind = left.map_or(self.left_behind, |edit| edit.after);
        if edit.is_some_and(|edit| edit.after.is_none())
            && let Some(renamed) =
                step.changes(differ)?.iter().find(|c| c.from.as_ref() == Some(&self.path))
            && is_free(&renamed.path)
        {
            (self.path, self.now) = (renamed.path.clone(), renamed.after);
            return Ok(true);
        }
        Ok(false)
    }

    /// Notes that the work has landed, with the file as it is now.
    pub fn land(&mut self) {
        self.landing =
            Some((if self.touched { self.previous } else { self.change.before }, self.now));
    }

    /// The trunk has not changed the file at all. The cheapest way to rule a landing out.
    pub fn is_untouched(&self) -> bool {
        self.now.or(self.left_behind) == self.change.before
            && (self.change.from.is_none() || self.now.is_none())
    }

    fn ask(
        &mut self,
        differ: &Differ<'_>,
        version: Option<Entry>,
        question: impl FnOnce(&Patch<Text>, &[u8]) -> bool,
    ) -> Result<bool> {
        if self.patch.is_none() {
            self.patch = Some(differ.patch(self.change.before, self.change.after)?);
        }
        let Some(Some(patch)) = &self.patch else { return Ok(false) };
        Ok(differ.text(version)?.is_some_and(|text| question(patch, &text)))
    }

    /// Whether `version` has the mode of `side`, where the work changed the mode.
    fn has_mode(&self, version: Entry, side: Entry) -> bool {
        let FileChange { before, after, .. } = self.change;
        before.map(|entry| entry.mode) == after.map(|entry| entry.mode) || version.mode == side.mode
    }

    fn keeps_content(&self) -> bool {
        self.change.before.map(|entry| entry.id) == self.change.after.map(|entry| entry.id)
    }

    fn has_change(&mut self, differ: &Differ<'_>, version: Option<Entry>) -> Result<bool> {
        let (Some(has), Some(after)) = (version, self.change.after) else {
            return Ok(version == self.change.after);
        };
        Ok(self.has_mode(has, after)
            && (has.id == after.id
                || self.keeps_content()
                || self.ask(differ, version, Patch::is_contained_in)?))
    }

    /// Whether merging the work would add nothing to the trunk's version.
    pub fn is_present(&mut self, differ: &Differ<'_>) -> Result<bool> {
        if self.present.is_none() {
            let possible = self.left_behind.is_none() && !self.is_untouched();
            self.present =
                Some(possible && (self.has_change(differ, self.now)? || self.was_merged(differ)?));
        }
        Ok(self.present == Some(true))
    }

    /// Whether the trunk's version has at least some of the work.
    pub fn is_partly_present(&mut self, differ: &Differ<'_>) -> Result<bool> {
        Ok(self.is_present(differ)? || self.ask(differ, self.now, Patch::shows_in)?)
    }

    /// Whether merging the work into the previous version gives this one. Diffs are ambiguous, so
    /// this can hold where the containment of hunks does not.
    fn was_merged(&mut self, differ: &Differ<'_>) -> Result<bool> {
        let (Some(now), Some(after)) = (self.now, self.change.after) else { return Ok(false) };
        if !self.has_mode(now, after)
            || differ.growth(self.previous, self.now)?
                != differ.growth(self.change.before, self.change.after)?
        {
            return Ok(false);
        }
        let Some(merged) = differ.text(self.now)? else { return Ok(false) };
        self.ask(differ, self.previous, |patch, text| {
            patch.merge_into(text).is_some_and(|result| result == *merged)
        })
    }

    /// Whether the current step brought something of the work that the trunk lacked.
    pub fn is_news(&mut self, differ: &Differ<'_>) -> Result<bool> {
        Ok(self.touched
            && (self.change.from.is_some() || !self.has_change(differ, self.previous)?))
    }

    /// Whether the trunk's version reads as if the work had never landed.
    pub fn is_absent(&mut self, differ: &Differ<'_>) -> Result<bool> {
        if self.absent.is_none() {
            self.absent = Some(self.lacks_change(differ)?);
        }
        Ok(self.absent == Some(true))
    }

    fn lacks_change(&mut self, differ: &Differ<'_>) -> Result<bool> {
        if self.change.from.is_some() && self.now.is_some() {
            return Ok(false);
        }
        let version = self.now.or(self.left_behind);
        let (Some(has), Some(before)) = (version, self.change.before) else {
            return Ok(version == self.change.before);
        };
        let (displaced, landed) = self.landing.unwrap_or((None, None));
        if !self.has_mode(has, before) || self.change.from.is_none() && version == landed {
            return Ok(false);
        }
        if has.id == before.id || version == displaced || self.keeps_content() {
            return Ok(true);
        }
        if self.ask(differ, version, Patch::is_absent_from)? {
            return Ok(true);
        }
        if differ.growth(version, self.previous)?
            != differ.growth(Some(before), self.change.after)?
        {
            return Ok(false);
        }
        let Some(previous) = differ.text(self.previous)? else { return Ok(false) };
        self.ask(differ, version, |patch, text| patch.is_undone_between(&previous, text))
    }

    /// The work added the file, and the trunk changed it before deleting it.
    pub fn was_outgrown(&self) -> bool {
        self.previous != self.change.after
            && self.landing.is_none_or(|(_, landed)| self.previous != landed)
    }

    /// Whether the current step, a merge of `other` into the line that has the work, threw away
    /// some of that line's change to the file since `base`.
    pub fn was_dropped(
        &self,
        repo: &Repo,
        differ: &Differ<'_>,
        other: Oid,
        base: Option<Oid>,
    ) -> Result<bool> {
        let entry = |commit: Option<Oid>| -> Result<_> {
            let mut found = None;
            for path in self.change.paths().chain([&self.path]) {
                found =
                    commit.map(|commit| repo.entry(commit, path)).transpose()?.flatten().or(found);
            }
            Ok(found)
        };
        // The base may have some of the work although the other side never took its change.
        let gaps = |version| differ.gaps(self.change.before, self.change.after, version);
        if !self.keeps_content() && gaps(self.now.or(self.left_behind))? > gaps(self.previous)? {
            return Ok(true);
        }
        // What the merge threw away may be somebody else's change to the same file.
        if self.left_behind.is_none()
            && let Some(now) = self
                .now
                .filter(|&now| self.change.after.is_some_and(|after| self.has_mode(now, after)))
            && let Some(patch) = differ.patch(self.change.before, self.change.after)?
            && differ.text(Some(now))?.is_some_and(|merged| patch.is_contained_in(&merged))
        {
            return Ok(false);
        }
        let (original, theirs) = (entry(base)?, entry(Some(other))?);
        if self.left_behind.is_some() || self.previous == original {
            return Ok(self.left_behind.is_some());
        }
        Ok(
            match (
                differ.patch(original, self.previous)?,
                differ.text(theirs)?,
                differ.text(self.now)?,
            ) {
                (Some(patch), Some(theirs), Some(merged)) => patch.is_dropped(&theirs, &merged),
                // The line changed only the mode, or the file cannot be merged by lines.
                _ if self.previous.map(|ours| ours.id) == original.map(|original| original.id) => {
                    self.now.map(|now| now.mode) != self.previous.map(|ours| ours.mode)
                }
                _ => self.now == theirs && self.now != self.previous,
            },
        )
    }
}
