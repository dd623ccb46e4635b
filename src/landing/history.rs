//! The stretch of the trunk that a search covers.

use std::sync::{Arc, Mutex, PoisonError};

use super::mainline::Mainline;
use super::step::{Progress, TrunkStep};
use crate::error::{Result, none_if_unknown};
use crate::git::{Commit, Oid, OidMap, OidSet, Range, Repo};
use crate::model::Time;

/// Later than any commit. As a limit on how far back to go, it asks for nothing.
pub const NEVER: Time = Time(i64::MAX);

/// The trunk's commits from its tip back to where the oldest piece of sought work began.
///
/// A commit is either on the [`Mainline`], or it is a *side commit* that a merge on the mainline
/// brought in. Either way it has an *arrival*: the step with which the mainline gained it.
///
/// ```text
/// A───B───────M───C    The mainline is A, B, M and C: steps 0 to 3.
///      ╲     ╱
///       x───y          x and y are side commits. Their arrival is step 2.
/// ```
///
/// One history is shared by all the searches of a command. The mainline's steps are read at once,
/// and a side commit's step when a search first needs it.
pub struct History {
    /// Parents first, and each merge just after the commits that it brought in: A, B, x, y, M, C.
    range: Range,
    /// For each step of the mainline, the position of its commit in `range`.
    mainline_positions: Vec<usize>,
    /// The oldest commit, if it is only a place to start from and what it changed is not read.
    skipped: Option<Oid>,
    mainline: Mainline,
    /// The position in `range` of the last commit whose parents a shallow clone left out.
    last_cut: Option<usize>,
    side_steps: Mutex<OidMap<Oid, Arc<TrunkStep>>>,
}

/// One step on the way from a side commit to the mainline.
pub struct PathStep {
    pub step: TrunkStep,
    /// If the step is a merge, its parent that does not have the side commit.
    pub other_parent: Option<Oid>,
}

impl History {
    /// Walks the trunk from `tip` back to all of `anchors`, which are its ancestors, and to `since`.
    pub fn load(repo: &Repo, tip: Oid, anchors: &[Oid], since: Time) -> Result<Self> {
        let mut oldest = since;
        for &anchor in anchors {
            oldest = oldest.min(repo.commit(anchor)?.time);
        }
        // The walk follows first parents, and can stop once it has passed every anchor. It never
        // passes an anchor that is a side commit. Then it stops at that anchor's date, and if the
        // date was wrong, it goes on twice as far.
        let mut unseen: OidSet = anchors.iter().copied().collect();
        let mut first_parents = Vec::new();
        let mut next = Some(tip);
        let mut least_length = 0;
        let range = loop {
            while let Some(id) = next {
                let commit = repo.commit(id)?;
                let limit = if unseen.is_empty() { since } else { oldest };
                let is_far_enough = commit.time < limit && first_parents.len() >= least_length;
                if is_far_enough && !unseen.contains(&id) {
                    break;
                }
                unseen.remove(&id);
                first_parents.push(id);
                next = commit.parent();
            }
            let range = repo.range(&[tip], next.as_slice())?;
            if next.is_none() || anchors.iter().all(|&anchor| range.contains(anchor)) {
                break range;
            }
            least_length = 2 * first_parents.len() + 1;
        };
        let positions = first_parents.iter().rev().filter_map(|&id| range.position(id));
        Ok(Self {
            mainline_positions: positions.collect(),
            last_cut: range.commits.iter().rposition(|commit| commit.cut),
            range,
            skipped: None,
            mainline: Mainline::default(),
            side_steps: Mutex::default(),
        })
    }

    /// Leaves the oldest step unread, unless it `may_be_work`. A partial clone may lack its
    /// parent's tree.
    pub fn skip_oldest_step(&mut self, may_be_work: impl Fn(Oid) -> bool) {
        if self.mainline_positions.first() == Some(&0) && !may_be_work(self.range.commits[0].id) {
            self.skipped = Some(self.range.commits[0].id);
        }
    }

    /// Makes a history with `load`, and reads what each step of its mainline changed.
    ///
    /// Other cores compare trees while this one runs `load`. They begin with the trunk from `tip`
    /// back to the time `expected_since`, which the history must cover.
    pub fn read<T>(
        repo: &Repo,
        tip: Oid,
        expected_since: Time,
        progress: Progress<'_>,
        load: impl FnOnce() -> Result<(Self, T)>,
    ) -> Result<(Self, T)> {
        let ((mut history, loaded), edits) = repo.diff_all(progress, |ask| {
            let mut next = Some(tip);
            let mut asked = 0;
            while let Some(commit) = next.map(|id| repo.commit(id)).transpose()?
                && commit.time > expected_since
            {
                ask(compared_with(&commit, None), commit.id)?;
                next = commit.parent();
                asked += 1;
            }
            let (history, loaded) = load()?;
            for commit in history.mainline_commits().rev().skip(asked) {
                ask(compared_with(commit, history.skipped), commit.id)?;
            }
            Ok((history, loaded))
        })?;
        // If some tree is missing, the steps are read again one by one, to learn which.
        let mut edits = none_if_unknown(edits)?.into_iter().flatten();
        let mut steps = Vec::new();
        for commit in history.mainline_commits().rev() {
            let before = compared_with(commit, history.skipped);
            steps.push(match edits.next() {
                Some(edits) => TrunkStep::new(before, commit.id, edits),
                None => TrunkStep::read(repo, before, commit.id)?,
            });
        }
        steps.reverse();
        history.mainline = Mainline::new(steps);
        Ok((history, loaded))
    }

    fn mainline_commits(&self) -> impl DoubleEndedIterator<Item = &Commit> {
        self.mainline_positions.iter().map(|&position| &self.range.commits[position])
    }

    /// Empty until the history has been [read](Self::read).
    pub fn mainline(&self) -> &Mainline {
        &self.mainline
    }

    /// A number that is greater than that of any of the commit's ancestors.
    pub fn position(&self, commit: Oid) -> Option<usize> {
        self.range.position(commit)
    }

    /// The index of the step with which the mainline gained `commit`.
    pub fn arrival(&self, commit: Oid) -> Option<usize> {
        let position = self.position(commit)?;
        Some(self.mainline_positions.partition_point(|&own| own < position))
    }

    /// The step with which the mainline gained `commit`.
    pub fn arrival_step(&self, commit: Oid) -> Option<&TrunkStep> {
        self.arrival(commit).map(|n| &self.mainline.steps[n])
    }

    /// For a side commit, the trunk just before the merge that brought it in.
    pub fn before_arrival(&self, commit: Oid) -> Option<Oid> {
        let merge = &self.range.commits[self.mainline_positions[self.arrival(commit)?]];
        merge.parent().filter(|_| merge.id != commit)
    }

    /// The position of the first commit that arrived with step `n`.
    fn first_position_of(&self, n: usize) -> usize {
        n.checked_sub(1).map_or(0, |previous| self.mainline_positions[previous] + 1)
    }

    /// Whether a shallow clone hides part of the trunk from step `n` on.
    pub fn is_cut_from(&self, n: usize) -> bool {
        self.last_cut.is_some_and(|cut| cut >= self.first_position_of(n))
    }

    /// Of some trunk commits, one that no other descends from.
    pub fn newest(&self, repo: &Repo, commits: &[Oid]) -> Result<Option<Oid>> {
        match commits.iter().max_by_key(|&&id| self.position(id)) {
            Some(&newest) if self.range.contains(newest) => Ok(Some(newest)),
            _ => repo.newest(commits),
        }
    }

    /// The side commits that step `n` brought in, oldest first and without merges.
    pub fn side_steps(&self, repo: &Repo, n: usize) -> Result<Vec<Arc<TrunkStep>>> {
        let cache = || self.side_steps.lock().unwrap_or_else(PoisonError::into_inner);
        let commits = &self.range.commits[self.first_position_of(n)..self.mainline_positions[n]];
        let mut steps = Vec::new();
        for commit in commits.iter().filter(|commit| !commit.is_merge() && !commit.cut) {
            if let Some(step) = cache().get(&commit.id) {
                steps.push(step.clone());
                continue;
            }
            let step = Arc::new(TrunkStep::read(repo, commit.parent(), commit.id)?);
            cache().insert(commit.id, step.clone());
            steps.push(step);
        }
        Ok(steps)
    }

    /// The steps that lead from a side commit to the merge that brought it in, oldest first.
    /// From `x` in the picture above, they are x to y, and y to M with B as the other parent.
    pub fn path_to_mainline(&self, repo: &Repo, side: Oid) -> Result<Vec<PathStep>> {
        let Some((start, n)) = self.position(side).zip(self.arrival(side)) else {
            return Ok(Vec::new());
        };
        let end = self.mainline_positions[n];
        let mut descendants = OidSet::from_iter([side]);
        for commit in &self.range.commits[start..=end] {
            if commit.parents.iter().any(|parent| descendants.contains(parent)) {
                descendants.insert(commit.id);
            }
        }
        let has_side = |parent: &Oid| descendants.contains(parent);
        let mut path = Vec::new();
        let mut commit = &self.range.commits[end];
        while let Some(parent) = commit.parents.iter().copied().find(has_side) {
            path.push(PathStep {
                step: TrunkStep::new(Some(parent), commit.id, repo.diff(Some(parent), commit.id)?),
                other_parent: commit.parents.iter().copied().find(|parent| !has_side(parent)),
            });
            commit = &self.range.commits[self.position(parent).unwrap_or(start)];
        }
        path.reverse();
        Ok(path)
    }
}

/// The commit that a mainline commit is compared with: its first parent. The first commit of a
/// shallow clone and the `skipped` one are compared with themselves, so they change nothing.
fn compared_with(commit: &Commit, skipped: Option<Oid>) -> Option<Oid> {
    if commit.cut || Some(commit.id) == skipped { Some(commit.id) } else { commit.parent() }
}
