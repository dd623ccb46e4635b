//! One file of a piece of work, followed through the trunk's history.

use super::change::FileChange;
use super::differ::{Differ, SharedPatch, Text};
use super::step::TrunkStep;
use crate::error::{Code, Result, none_if_unknown};
use crate::git::{Entry, Oid, Repo};
use crate::model::RepoPath;
use crate::model::patch::Patch;

/// A file that the work changed, with the trunk's version of it at the search's current step.
///
/// The search calls [`Self::advance`] for each step, and then asks about the trunk's version. It is
/// *present* if merging the work would add nothing to it, and *absent* if it reads as if the work
/// had never landed. It can be neither, as when a later commit has edited the work's lines.
///
/// Every question tries object ids first, and reads the file only if they do not settle it. So a
/// file that the clone lacks gives "cannot tell" only where its content matters.
#[derive(Clone)]
pub struct FollowedFile {
    /// What the work did to the file.
    pub change: FileChange,
    /// Where the trunk keeps the file, which it may have renamed.
    pub path: RepoPath,
    /// Whether the current step changed the file.
    pub touched: bool,
    /// The trunk's version now.
    current: Option<Entry>,
    /// The trunk's version before the step that last changed it.
    previous: Option<Entry>,
    /// If the work renamed the file, what the trunk now has under the old name.
    at_old_path: Option<Entry>,
    /// The trunk's versions just before and just after the work landed.
    before_landing: Option<Entry>,
    after_landing: Option<Entry>,
    /// The work's patch, once it has been needed. The inner `None` is a file that is not text.
    patch: Option<Option<SharedPatch>>,
    /// The answers for `current`, once they have been needed.
    is_present: Option<bool>,
    is_absent: Option<bool>,
}

impl FollowedFile {
    /// Begins to follow `change` from the version that it was made to.
    pub fn before(change: FileChange) -> Self {
        let before = change.before;
        if change.from.is_some() {
            Self::new(change, None, before)
        } else {
            Self::new(change, before, None)
        }
    }

    /// Begins to follow `change` from the version that it made.
    pub fn after(change: FileChange) -> Self {
        let after = change.after;
        Self::new(change, after, None)
    }

    fn new(change: FileChange, current: Option<Entry>, at_old_path: Option<Entry>) -> Self {
        Self {
            path: change.path.clone(),
            change,
            touched: false,
            current,
            previous: current.or(at_old_path),
            at_old_path,
            before_landing: None,
            after_landing: None,
            patch: None,
            is_present: None,
            is_absent: None,
        }
    }

    /// Goes to the version in `commit`, which need not be the next step. `None` has no files.
    pub fn jump_to(&mut self, repo: &Repo, commit: Option<Oid>) -> Result<()> {
        let entry = |path| commit.map_or(Ok(None), |commit| repo.entry(commit, path));
        let mut current = entry(&self.path)?;
        let at_old_path = self.change.from.as_ref().map_or(Ok(None), entry)?;
        // The commit may be on a branch that forked before the trunk renamed the file.
        if current.is_none() && self.path != self.change.path {
            current = entry(&self.change.path)?;
            if current.is_some() {
                self.path = self.change.path.clone();
            }
        }
        self.set_version(current, at_old_path);
        self.previous = self.version();
        Ok(())
    }

    fn set_version(&mut self, current: Option<Entry>, at_old_path: Option<Entry>) {
        self.current = current;
        self.at_old_path = at_old_path;
        self.is_present = None;
        self.is_absent = None;
    }

    /// The trunk's version, under whichever name it has.
    fn version(&self) -> Option<Entry> {
        self.current.or(self.at_old_path)
    }

    /// The paths at which a step can change the file.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.change.from.iter().chain([&self.path])
    }

    /// The paths that the file has in the work, and the one to which the trunk has renamed it.
    pub fn all_paths(&self) -> impl Iterator<Item = &RepoPath> {
        let renamed = if self.path == self.change.path { None } else { Some(&self.path) };
        self.change.paths().chain(renamed)
    }

    /// Whether `step` changes any of [`Self::all_paths`].
    pub fn is_changed_by(&self, step: &TrunkStep) -> bool {
        self.all_paths().any(|path| step.edit(path).is_some())
    }

    /// Takes a step. If it renames the file to a path that `is_free`, follows the file there and
    /// returns true.
    pub fn advance(
        &mut self,
        differ: &Differ<'_>,
        step: &TrunkStep,
        is_free: impl Fn(&RepoPath) -> bool,
    ) -> Result<bool> {
        let edit = step.edit(&self.path);
        let old_path_edit = self.change.from.as_ref().and_then(|from| step.edit(from));
        self.touched = edit.is_some() || old_path_edit.is_some();
        if !self.touched {
            return Ok(false);
        }
        self.previous = self.version();
        self.set_version(
            edit.map_or(self.current, |edit| edit.after),
            old_path_edit.map_or(self.at_old_path, |edit| edit.after),
        );
        let is_deleted = edit.is_some_and(|edit| edit.after.is_none());
        if is_deleted
            && let Some(rename) =
                step.find_change(differ, |change| change.from.as_ref() == Some(&self.path))?
            && is_free(&rename.path)
        {
            self.path = rename.path;
            self.current = rename.after;
            return Ok(true);
        }
        Ok(false)
    }

    /// Notes that the work has landed, with the file as it is now.
    pub fn mark_landed(&mut self) {
        self.before_landing = if self.touched { self.previous } else { self.change.before };
        self.after_landing = self.current;
    }

    /// Whether the trunk has the very version that the work began from. This reads nothing, so it
    /// is the cheapest way to rule a landing out.
    pub fn is_as_before(&self) -> bool {
        self.version() == self.change.before
            && (self.change.from.is_none() || self.current.is_none())
    }

    /// Puts a question to the work's patch and the text of `version`. False unless both are text.
    fn ask_patch(
        &mut self,
        differ: &Differ<'_>,
        version: Option<Entry>,
        question: impl FnOnce(&Patch<Text>, &[u8]) -> bool,
    ) -> Result<bool> {
        if version.is_none() {
            return Ok(false);
        }
        if self.patch.is_none() {
            self.patch = Some(differ.patch(self.change.before, self.change.after)?);
        }
        let Some(Some(patch)) = &self.patch else { return Ok(false) };
        Ok(differ.text(version)?.is_some_and(|text| question(patch, &text)))
    }

    /// Whether `version` has the mode of `expected`. Any mode will do if the work did not change it.
    fn has_mode(&self, version: Entry, expected: Entry) -> bool {
        let FileChange { before, after, .. } = self.change;
        before.map(|entry| entry.mode) == after.map(|entry| entry.mode)
            || version.mode == expected.mode
    }

    /// Whether the work changed only the file's name or mode.
    fn keeps_content(&self) -> bool {
        self.change.before.map(|entry| entry.id) == self.change.after.map(|entry| entry.id)
    }

    /// Whether `version` has the work's change to the content and the mode.
    fn has_change(&mut self, differ: &Differ<'_>, version: Option<Entry>) -> Result<bool> {
        let (Some(entry), Some(after)) = (version, self.change.after) else {
            return Ok(version == self.change.after);
        };
        if !self.has_mode(entry, after) {
            return Ok(false);
        }
        if entry.id == after.id || self.keeps_content() {
            return Ok(true);
        }
        Ok(version != self.change.before
            && self.ask_patch(differ, version, Patch::is_contained_in)?)
    }

    /// Whether merging the work would add nothing to the trunk's version.
    pub fn is_present(&mut self, differ: &Differ<'_>) -> Result<bool> {
        if let Some(is_present) = self.is_present {
            return Ok(is_present);
        }
        let is_present = self.at_old_path.is_none()
            && !self.is_as_before()
            && (self.has_change(differ, self.current)? || self.is_merge_result(differ)?);
        self.is_present = Some(is_present);
        Ok(is_present)
    }

    /// Whether the trunk's version has at least one of the work's hunks.
    pub fn is_partly_present(&mut self, differ: &Differ<'_>) -> Result<bool> {
        Ok(self.is_present(differ)? || self.ask_patch(differ, self.current, Patch::is_partly_in)?)
    }

    /// Whether merging the work into the previous version gives the current one. Two texts can have
    /// several diffs, so this can hold where [`Self::has_change`] does not.
    fn is_merge_result(&mut self, differ: &Differ<'_>) -> Result<bool> {
        let (Some(current), Some(after)) = (self.current, self.change.after) else {
            return Ok(false);
        };
        if !self.has_mode(current, after)
            || differ.growth(self.previous, self.current)? != self.growth(differ)?
        {
            return Ok(false);
        }
        let Some(current) = differ.text(self.current)? else { return Ok(false) };
        self.ask_patch(differ, self.previous, |patch, previous| {
            patch.merge_into(previous).is_some_and(|merged| merged == *current)
        })
    }

    fn growth(&self, differ: &Differ<'_>) -> Result<i64> {
        differ.growth(self.change.before, self.change.after)
    }

    /// For a file that is present: whether it is the current step that made it so.
    pub fn has_just_arrived(&mut self, differ: &Differ<'_>) -> Result<bool> {
        Ok(self.touched
            && (self.change.from.is_some() || !self.has_change(differ, self.previous)?))
    }

    /// Whether the trunk's version reads as if the work had never landed.
    pub fn is_absent(&mut self, differ: &Differ<'_>) -> Result<bool> {
        if let Some(is_absent) = self.is_absent {
            return Ok(is_absent);
        }
        let is_absent = self.lacks_change(differ)?;
        self.is_absent = Some(is_absent);
        Ok(is_absent)
    }

    fn lacks_change(&mut self, differ: &Differ<'_>) -> Result<bool> {
        let is_rename = self.change.from.is_some();
        if is_rename && self.current.is_some() {
            return Ok(false);
        }
        let version = self.version();
        let (Some(entry), Some(before)) = (version, self.change.before) else {
            return Ok(version == self.change.before);
        };
        let is_as_landed = !is_rename && version == self.after_landing;
        if !self.has_mode(entry, before) || is_as_landed {
            return Ok(false);
        }
        if entry.id == before.id || version == self.before_landing || self.keeps_content() {
            return Ok(true);
        }
        if self.ask_patch(differ, version, Patch::is_absent_from)? {
            return Ok(true);
        }
        // The lines around the work's may have changed. The last step can still be its opposite.
        if differ.growth(version, self.previous)? != self.growth(differ)? {
            return Ok(false);
        }
        let Some(previous) = differ.text(self.previous)? else { return Ok(false) };
        self.ask_patch(differ, version, |patch, text| patch.is_undone_between(&previous, text))
    }

    /// Whether the current step threw away some of the work's change to the file.
    ///
    /// The step is a merge, seen from its parent that has the work. `other_parent` lacks the work,
    /// and `merge_base` is the base of the two.
    pub fn was_dropped(
        &mut self,
        repo: &Repo,
        differ: &Differ<'_>,
        other_parent: Oid,
        merge_base: Option<Oid>,
    ) -> Result<bool> {
        let answer = self.compare_merge(repo, differ, other_parent, merge_base);
        if answer.is_err() && none_if_unknown(self.is_present(differ))? == Some(true) {
            return Ok(false);
        }
        answer
    }

    fn compare_merge(
        &mut self,
        repo: &Repo,
        differ: &Differ<'_>,
        other_parent: Oid,
        merge_base: Option<Oid>,
    ) -> Result<bool> {
        // Counting the work's own hunks comes first. The merge base may already have some of them,
        // after an earlier `merge -s ours`, and then the comparison with the base misses their loss.
        let gaps = |version| differ.gaps(self.change.before, self.change.after, version);
        if !self.keeps_content() && gaps(self.version())? > gaps(self.previous)? {
            return Ok(true);
        }
        if self.at_old_path.is_some() {
            return Ok(true);
        }
        // If all of the work is there, whatever the merge threw away was somebody else's.
        if let Some((merged, after)) = self.current.zip(self.change.after)
            && self.has_mode(merged, after)
            && self.ask_patch(differ, self.current, Patch::is_contained_in)?
        {
            return Ok(false);
        }
        let base = self.version_in(repo, merge_base)?;
        let ours = self.previous;
        let theirs = self.version_in(repo, Some(other_parent))?;
        let merged = self.current;
        if ours == base {
            return Ok(false);
        }
        if let Some(patch) = differ.patch(base, ours)?
            && let Some((theirs, merged)) = differ.text(theirs)?.zip(differ.text(merged)?)
        {
            return Ok(patch.is_dropped(&theirs, &merged));
        }
        let changed_only_mode = ours.map(|entry| entry.id) == base.map(|entry| entry.id);
        if changed_only_mode {
            return Ok(merged.map(|entry| entry.mode) != ours.map(|entry| entry.mode));
        }
        // The file cannot be merged by lines, so the merge took one side whole.
        Ok(merged == theirs && merged != ours)
    }

    /// The file in `commit`, under the latest of its names that the commit has.
    fn version_in(&self, repo: &Repo, commit: Option<Oid>) -> Result<Option<Entry>> {
        let Some(commit) = commit else { return Ok(None) };
        for path in [&self.path, &self.change.path].into_iter().chain(&self.change.from) {
            if let Some(entry) = repo.entry(commit, path)? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }
}

/// Whether there are files and `test` holds for all of them.
///
/// One "no" is the answer even if other files cannot be read. That file is moved to the front, where
/// its remembered answer will settle the next call at no cost.
pub fn all_files(
    files: &mut [FollowedFile],
    test: impl Fn(&mut FollowedFile) -> Result<bool>,
) -> Result<bool> {
    let mut answer = Ok(!files.is_empty());
    for n in 0..files.len() {
        match test(&mut files[n]) {
            Ok(true) => {}
            Ok(false) => {
                files.swap(0, n);
                return Ok(false);
            }
            Err(error) if error.code == Code::CannotTell => answer = Err(error),
            Err(error) => return Err(error),
        }
    }
    answer
}

/// Whether `test` holds for some file. One "yes" is the answer even if others cannot be read.
pub fn any_file(
    files: &mut [FollowedFile],
    test: impl Fn(&mut FollowedFile) -> Result<bool>,
) -> Result<bool> {
    Ok(!files.is_empty() && !all_files(files, |file| Ok(!test(file)?))?)
}

/// Takes every file one step on. No file follows a rename onto a path that another has.
/// Returns the new paths of those that the step renamed.
pub fn advance_all(
    files: &mut [FollowedFile],
    differ: &Differ<'_>,
    step: &TrunkStep,
) -> Result<Vec<RepoPath>> {
    let mut new_paths = Vec::new();
    for n in 0..files.len() {
        let (earlier, rest) = files.split_at_mut(n);
        let Some((file, later)) = rest.split_first_mut() else { break };
        let old_path = file.change.from.clone();
        let is_free = |path: &RepoPath| {
            let mut others = earlier.iter().chain(later.iter()).flat_map(FollowedFile::paths);
            old_path.as_ref() != Some(path) && !others.any(|other| other == path)
        };
        if file.advance(differ, step, is_free)? {
            new_paths.push(file.path.clone());
        }
    }
    Ok(new_paths)
}
