//! The stretch of the trunk that a search covers, as steps along its first-parent line.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::change::{FileChange, shape};
use super::{Differ, Progress};
use crate::error::Result;
use crate::git::{Commit, Edit, Oid, OidMap, OidSet, Range, Repo};
use crate::model::{Fingerprint, RepoPath, Time, WorkFile};

/// The change from one commit to a child of it.
pub struct TrunkStep {
    pub before: Option<Oid>,
    pub commit: Oid,
    pub edits: Vec<Edit>,
    shape: OnceLock<u32>,
    growth: OnceLock<i64>,
    changes: OnceLock<Vec<FileChange>>,
}

fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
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

    fn new(before: Option<Oid>, commit: Oid, edits: Vec<Edit>) -> Self {
        Self {
            before,
            commit,
            edits,
            shape: OnceLock::new(),
            growth: OnceLock::new(),
            changes: OnceLock::new(),
        }
    }

    pub fn edit(&self, path: &RepoPath) -> Option<&Edit> {
        self.edits.binary_search_by(|edit| edit.path.cmp(path)).ok().map(|n| &self.edits[n])
    }

    pub fn shape(&self) -> u32 {
        *self.shape.get_or_init(|| shape(self.edits.iter().map(|edit| &edit.path)))
    }

    pub(crate) fn changes(&self, differ: &Differ<'_>) -> Result<&[FileChange]> {
        once(&self.changes, || differ.changes(&self.edits)).map(Vec::as_slice)
    }

    fn growth(&self, differ: &Differ<'_>) -> Result<i64> {
        let sum = || self.edits.iter().map(|edit| differ.growth(edit.before, edit.after)).sum();
        once(&self.growth, sum).copied()
    }

    fn may_be(&self, differ: &Differ<'_>, shape: u32, growth: i64) -> Result<bool> {
        Ok(!self.edits.is_empty() && self.shape() == shape && self.growth(differ)? == growth)
    }

    /// Whether the step takes back an earlier one and makes no other change.
    pub fn undoes(&self, differ: &Differ<'_>, earlier: &Self) -> Result<bool> {
        Ok(self.shape() == earlier.shape()
            && self.growth(differ)? == -earlier.growth(differ)?
            && earlier.equals(differ, &self.inverse(differ)?)?)
    }

    /// Whether the step makes this change and no other.
    pub fn equals(&self, differ: &Differ<'_>, print: &Fingerprint) -> Result<bool> {
        Ok(self.may_be(differ, print.shape, print.growth)?
            && differ.print_all(self.changes(differ)?.iter().cloned())? == *print)
    }

    /// Whether the step makes this change to one file, among any others.
    pub fn changes_file(&self, differ: &Differ<'_>, file: &WorkFile) -> Result<bool> {
        let path = &file.path;
        if self.edit(path).is_none() {
            return Ok(false);
        }
        let changes = self.changes(differ)?;
        let Ok(at) = changes.binary_search_by(|change| change.path.cmp(path)) else {
            return Ok(false);
        };
        Ok(differ.growth(changes[at].before, changes[at].after)? == file.print.growth
            && differ.print(&changes[at])? == file.print)
    }

    /// Whether the step takes this change back and makes no other.
    pub fn inverts(&self, differ: &Differ<'_>, print: &Fingerprint) -> Result<bool> {
        Ok(self.may_be(differ, print.shape, print.growth.saturating_neg())?
            && self.inverse(differ)? == *print)
    }

    /// The fingerprint of the change that this step takes back.
    pub fn inverse(&self, differ: &Differ<'_>) -> Result<Fingerprint> {
        differ.print_all(self.changes(differ)?.iter().map(FileChange::inverse))
    }

    /// The commits that the message says it reverts: a hint where to look, never proof.
    pub fn claims_to_revert(&self, repo: &Repo) -> Result<Vec<Oid>> {
        let message =
            String::from_utf8_lossy(&repo.parents_and_message(self.commit)?.1).into_owned();
        let named = message.split("reverts commit ").skip(1);
        Ok(named
            .filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next()?.parse().ok())
            .collect())
    }
}

/// The first-parent line's steps, and which of them touch each path.
#[derive(Default)]
pub struct Line {
    pub steps: Vec<TrunkStep>,
    by_path: HashMap<RepoPath, Vec<usize>>,
    by_shape: OnceLock<HashMap<u32, Vec<usize>>>,
}

impl Line {
    fn new(steps: Vec<TrunkStep>) -> Self {
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for (n, step) in steps.iter().enumerate() {
            for edit in &step.edits {
                match by_path.get_mut(&edit.path) {
                    Some(touching) => touching.push(n),
                    None => drop(by_path.insert(edit.path.clone(), vec![n])),
                }
            }
        }
        Self { steps, by_path, by_shape: OnceLock::new() }
    }

    pub fn touching(&self, path: &RepoPath) -> &[usize] {
        self.by_path.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn shaped(&self, shape: u32) -> &[usize] {
        let index = || {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (n, step) in self.steps.iter().enumerate() {
                index.entry(step.shape()).or_default().push(n);
            }
            index
        };
        self.by_shape.get_or_init(index).get(&shape).map_or(&[], Vec::as_slice)
    }
}

pub struct History {
    range: Range,
    /// The places in `range` of the first-parent line. Each commit's second parents' history comes just before it.
    spine: Vec<usize>,
    /// A first step that is only a place to start from, so that what it changed is not read.
    ground: Option<Oid>,
    line: Line,
    /// The place in `range` of the last commit whose parents a shallow clone left out.
    last_cut: Option<usize>,
    side: Mutex<OidMap<Oid, Arc<TrunkStep>>>,
}

impl History {
    /// The trunk from `tip` back to all of `anchors`, which are its ancestors, and to `since`.
    pub fn load(repo: &Repo, tip: Oid, anchors: &[Oid], since: Time) -> Result<Self> {
        let mut oldest = since;
        for &anchor in anchors {
            oldest = oldest.min(repo.commit(anchor)?.time);
        }
        // A line that holds every anchor can stop at the last of them; otherwise the dates say where to try.
        let mut unseen: OidSet = anchors.iter().copied().collect();
        let (mut line, mut floor, mut least) = (Vec::new(), Some(tip), 0);
        let range = loop {
            while let Some(commit) = floor.map(|id| repo.commit(id)).transpose()? {
                let needed = if unseen.is_empty() { since } else { oldest };
                if commit.time < needed && line.len() >= least && !unseen.contains(&commit.id) {
                    break;
                }
                unseen.remove(&commit.id);
                line.push(commit.id);
                floor = commit.parent();
            }
            let range = repo.range(&[tip], floor.as_slice())?;
            if floor.is_none() || anchors.iter().all(|&anchor| range.contains(anchor)) {
                break range;
            }
            least = 2 * line.len() + 1;
        };
        let spine = line.iter().rev().filter_map(|&id| range.position(id)).collect();
        let last_cut = range.commits.iter().rposition(|commit| commit.cut);
        Ok(Self {
            range,
            spine,
            last_cut,
            ground: None,
            line: Line::default(),
            side: Mutex::default(),
        })
    }

    /// Spares reading the oldest step, unless it `is_sought`. A partial clone may lack its parent's tree.
    #[must_use]
    pub fn after_ground(self, is_sought: impl Fn(Oid) -> bool) -> Self {
        let oldest = self.range.commits.first().filter(|_| self.spine.first() == Some(&0));
        Self { ground: oldest.map(|commit| commit.id).filter(|&id| !is_sought(id)), ..self }
    }

    /// Loads a history with `load`, and reads what each of its steps changed.
    ///
    /// Other cores read while this one walks. They begin with the trunk
    /// from `tip` back to the time `sure`, which the history is expected to cover.
    pub fn read<T>(
        repo: &Repo,
        (tip, sure): (Oid, Time),
        progress: Progress<'_>,
        load: impl FnOnce() -> Result<(Self, T)>,
    ) -> Result<(Self, T)> {
        // What a shallow clone's first commit changed is unknown, so it is a step that changes nothing.
        let before = |commit: &Commit, ground| {
            if commit.cut || Some(commit.id) == ground { Some(commit.id) } else { commit.parent() }
        };
        let ((mut history, loaded), edits) = repo.diff_all(progress, |ask| {
            let (mut next, mut asked) = (Some(tip), 0);
            while let Some(commit) = next.map(|id| repo.commit(id)).transpose()?
                && commit.time > sure
            {
                ask(before(&commit, None), commit.id)?;
                (next, asked) = (commit.parent(), asked + 1);
            }
            let (history, loaded) = load()?;
            for commit in history.spine().rev().skip(asked) {
                ask(before(commit, history.ground), commit.id)?;
            }
            Ok((history, loaded))
        })?;
        let step = |(commit, edits): (&Commit, _)| {
            TrunkStep::new(before(commit, history.ground), commit.id, edits)
        };
        let mut steps: Vec<_> = history.spine().rev().zip(edits?).map(step).collect();
        steps.reverse();
        history.line = Line::new(steps);
        Ok((history, loaded))
    }

    fn spine(&self) -> impl DoubleEndedIterator<Item = &Commit> {
        self.spine.iter().map(|&at| &self.range.commits[at])
    }

    /// Empty until the history has been [read](Self::read).
    pub fn line(&self) -> &Line {
        &self.line
    }

    pub fn position(&self, commit: Oid) -> Option<usize> {
        self.range.position(commit)
    }

    /// The step with which the first-parent line gained `commit`.
    pub fn arrival(&self, commit: Oid) -> Option<usize> {
        self.position(commit).map(|at| self.spine.partition_point(|&own| own < at))
    }

    /// The trunk just before a merge brought `commit` in, unless it is on the first-parent line.
    pub fn before_arrival(&self, commit: Oid) -> Option<Oid> {
        let merge = &self.range.commits[self.spine[self.arrival(commit)?]];
        merge.parent().filter(|_| merge.id != commit)
    }

    /// Whether a shallow clone hides part of the trunk from step `from` on.
    pub fn is_cut(&self, from: usize) -> bool {
        let start = from.checked_sub(1).map_or(0, |previous| self.spine[previous] + 1);
        self.last_cut.is_some_and(|cut| cut >= start)
    }

    /// Of some trunk commits, one that no other descends from.
    pub fn newest(&self, repo: &Repo, commits: &[Oid]) -> Result<Option<Oid>> {
        match commits.iter().max_by_key(|&&id| self.position(id)) {
            Some(&newest) if self.range.contains(newest) => Ok(Some(newest)),
            _ => repo.newest(commits),
        }
    }

    /// The plain commits that step `n` merged in, oldest first.
    pub fn merged_by(&self, repo: &Repo, n: usize) -> Result<Vec<Arc<TrunkStep>>> {
        let start = n.checked_sub(1).map_or(0, |previous| self.spine[previous] + 1);
        let plain =
            self.range.commits[start..self.spine[n]].iter().filter(|c| !c.is_merge() && !c.cut);
        let known = || self.side.lock().unwrap_or_else(PoisonError::into_inner);
        let step = |commit: &Commit| {
            if let Some(step) = known().get(&commit.id) {
                return Ok(step.clone());
            }
            let step = Arc::new(TrunkStep::new(
                commit.parent(),
                commit.id,
                repo.diff(commit.parent(), commit.id)?,
            ));
            known().insert(commit.id, step.clone());
            Ok(step)
        };
        plain.map(step).collect()
    }

    /// The steps from `head` up to the first-parent line, each with the parent that lacked `head` if it is a merge.
    pub fn ascent(&self, repo: &Repo, head: Oid) -> Result<Vec<(TrunkStep, Option<Oid>)>> {
        let (Some(from), Some(n)) = (self.position(head), self.arrival(head)) else {
            return Ok(Vec::new());
        };
        let mut above = OidSet::from_iter([head]);
        for commit in &self.range.commits[from..=self.spine[n]] {
            if commit.parents.iter().any(|parent| above.contains(parent)) {
                above.insert(commit.id);
            }
        }
        let (mut steps, mut commit) = (Vec::new(), &self.range.commits[self.spine[n]]);
        while let Some(&below) = commit.parents.iter().find(|parent| above.contains(*parent)) {
            let other = commit.parents.iter().find(|parent| !above.contains(*parent)).copied();
            steps.push((
                TrunkStep::new(Some(below), commit.id, repo.diff(Some(below), commit.id)?),
                other,
            ));
            commit = &self.range.commits[self.position(below).unwrap_or(from)];
        }
        steps.reverse();
        Ok(steps)
    }
}
