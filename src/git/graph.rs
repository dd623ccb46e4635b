//! Walks over code commits. Commit times choose the order of a walk, and may be wrong.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use gix::objs::commit::ref_iter::Token;
use gix::objs::{CommitRefIter, Kind};

use super::{Oid, OidMap, OidSet, Repo};
use crate::error::{Context, Result};
use crate::model::Time;

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Oid,
    pub tree: Oid,
    /// Empty where a shallow clone cuts history.
    pub parents: Vec<Oid>,
    pub time: Time,
    /// It has parents that a shallow clone left out.
    pub cut: bool,
}

impl Commit {
    pub fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }

    pub fn parent(&self) -> Option<Oid> {
        self.parents.first().copied()
    }
}

/// The commits that some tips reach and some others do not, as in `git rev-list A ^B`.
#[derive(Debug, Default)]
pub struct Range {
    /// Parents before children, and a first parent's history before a second's.
    pub commits: Vec<Commit>,
    positions: OidMap<Oid, usize>,
}

impl Range {
    pub fn position(&self, id: Oid) -> Option<usize> {
        self.positions.get(&id).copied()
    }

    pub fn contains(&self, id: Oid) -> bool {
        self.positions.contains_key(&id)
    }

    /// The parents that lie outside the range.
    pub fn boundary(&self) -> Vec<Oid> {
        let mut seen = OidSet::default();
        let parents = self.commits.iter().flat_map(|commit| &commit.parents).copied();
        parents.filter(|&parent| !self.contains(parent) && seen.insert(parent)).collect()
    }

    /// The part that `tip` reaches.
    #[must_use]
    pub fn below(&self, tip: Oid) -> Self {
        Self::collect(&[tip], |id| self.position(id).map(|at| &self.commits[at]))
    }

    /// The commits that `seed` picks, and all that descend from them.
    #[must_use]
    pub fn above(&self, seed: impl Fn(Oid) -> bool) -> Self {
        let mut range = Self::default();
        for commit in &self.commits {
            if seed(commit.id) || commit.parents.iter().any(|&parent| range.contains(parent)) {
                range.push(commit);
            }
        }
        range
    }

    fn push(&mut self, commit: &Commit) {
        self.positions.insert(commit.id, self.commits.len());
        self.commits.push(commit.clone());
    }

    /// The commits that `tips` reach through those that `member` returns, parents first.
    fn collect<'a>(tips: &[Oid], member: impl Fn(Oid) -> Option<&'a Commit>) -> Self {
        let mut range = Self::default();
        let mut stack: Vec<_> =
            tips.iter().rev().filter_map(|&tip| Some((member(tip)?, 0))).collect();
        while let Some((commit, next)) = stack.pop() {
            if range.contains(commit.id) {
                continue;
            }
            let Some(&parent) = commit.parents.get(next) else {
                range.push(commit);
                continue;
            };
            stack.push((commit, next + 1));
            stack.extend(member(parent).map(|parent| (parent, 0)));
        }
        range
    }
}

impl Repo {
    /// A commit, read once. A missing one is "cannot tell".
    pub fn commit(&self, id: Oid) -> Result<Rc<Commit>> {
        if let Some(commit) = self.commits.borrow().get(&id) {
            return Ok(commit.clone());
        }
        let mut buffer = Vec::new();
        let mut commit = Commit { id, tree: id, parents: Vec::new(), time: Time(0), cut: false };
        for token in CommitRefIter::from_bytes(self.read(id, Kind::Commit, &mut buffer)?, id.kind())
        {
            match token.cannot(format_args!("read commit {id}"))? {
                Token::Tree { id } => commit.tree = id,
                Token::Parent { id } => commit.parents.push(id),
                Token::Committer { signature } => {
                    commit.time = Time(signature.seconds());
                    break;
                }
                _ => {}
            }
        }
        if !commit.parents.is_empty() && self.with_cuts(|cuts| cuts.contains(&id))? {
            commit.parents.clear();
            commit.cut = true;
        }
        let commit = Rc::new(commit);
        self.commits.borrow_mut().insert(id, commit.clone());
        Ok(commit)
    }

    /// How many commits have been read, as a measure of the work done.
    pub fn commits_read(&self) -> usize {
        self.commits.borrow().len()
    }

    fn with_cuts<T>(&self, ask: impl FnOnce(&OidSet) -> T) -> Result<T> {
        let mut shallow = self.shallow.borrow_mut();
        if shallow.is_none() {
            let listed = self.gix.shallow_commits().cannot("read the shallow file")?;
            *shallow = Some(listed.map(|cuts| cuts.iter().copied().collect()).unwrap_or_default());
        }
        Ok(ask(shallow.get_or_insert_default()))
    }

    /// The commits at which a shallow clone's history ends, sorted.
    pub fn cuts(&self) -> Result<Vec<Oid>> {
        let mut cuts: Vec<_> = self.with_cuts(|cuts| cuts.iter().copied().collect())?;
        cuts.sort();
        Ok(cuts)
    }

    /// Forgets the cached commits and the shallow boundary, which a fetch may have moved.
    pub fn refresh(&self) {
        self.commits.borrow_mut().clear();
        self.shallow.take();
    }

    /// Runs `here` on this thread, and `on_other_core` on up to `most` more threads, each with a
    /// `Repo` of its own. The result of `here` comes first.
    pub fn in_parallel<T: Send>(
        &self,
        most: usize,
        here: impl FnOnce() -> T,
        on_other_core: impl Fn(&Self) -> T + Sync,
    ) -> Vec<T> {
        let spare_cores =
            || std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
        let threads = if most == 0 { 0 } else { spare_cores().min(most) };
        std::thread::scope(|scope| {
            let spawn = |_| {
                let open = self.for_another_thread();
                scope.spawn(|| on_other_core(&open()))
            };
            let workers: Vec<_> = (0..threads).map(spawn).collect();
            let mut results = vec![here()];
            for worker in workers {
                results
                    .push(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        })
    }

    /// Runs `here` on this thread, and `on_other_thread` on another with a `Repo` of its own. Unlike
    /// in [`Self::in_parallel`], both run even on one core, so one may wait for the other.
    pub fn alongside<T>(
        &self,
        on_other_thread: impl FnOnce(&Self) + Send,
        here: impl FnOnce() -> T,
    ) -> T {
        let open = self.for_another_thread();
        std::thread::scope(|scope| {
            scope.spawn(|| on_other_thread(&open()));
            here()
        })
    }

    /// The commits that `tips` reach and `hidden` do not.
    ///
    /// As in git, the walk goes from the newest commit to the oldest, and hands each commit's marks
    /// on to its parents: `WANTED` from `tips`, `HIDDEN` from `hidden`. The result is the commits
    /// that are only `WANTED`. Once every queued commit has both marks, so has all older history,
    /// and the walk can stop.
    pub fn range(&self, tips: &[Oid], hidden: &[Oid]) -> Result<Range> {
        const WANTED: u8 = 1;
        const HIDDEN: u8 = 2;
        const BOTH: u8 = WANTED | HIDDEN;
        /// How far the walk goes on once it looks finished, in case a clock ran backwards.
        const SLOP: u8 = 16;
        if tips.is_empty() {
            return Ok(Range::default());
        }
        let mut slop = SLOP;
        let mut oldest_wanted = Time(i64::MAX);
        let mut marks = OidMap::<Oid, u8>::default();
        // Newest first; among equal times, in the order of discovery.
        let mut queue = BinaryHeap::new();
        let mut queued = OidSet::default();
        // How many queued commits have only one mark.
        let mut undecided = 0_usize;
        // How many commits, queued or not, would be in the result so far.
        let mut only_wanted = 0_usize;
        let mut discovered = 0_usize;
        let mut todo: Vec<_> = tips.iter().map(|&tip| (tip, WANTED)).collect();
        todo.extend(hidden.iter().map(|&tip| (tip, HIDDEN)));
        loop {
            while let Some((id, mark)) = todo.pop() {
                let slot = marks.entry(id).or_default();
                let old = *slot;
                let new = old | mark;
                if new == old {
                    continue;
                }
                *slot = new;
                only_wanted = only_wanted + usize::from(new == WANTED) - usize::from(old == WANTED);
                let commit = self.commit(id)?;
                if old == 0 {
                    discovered += 1;
                    queue.push((commit.time, Reverse(discovered), id));
                    queued.insert(id);
                    undecided += usize::from(new != BOTH);
                } else if queued.contains(&id) {
                    undecided -= 1;
                } else {
                    // Its parents were marked too early, because a clock ran backwards.
                    todo.extend(commit.parents.iter().map(|&parent| (parent, new)));
                }
            }
            if only_wanted == 0 {
                break;
            }
            let Some((time, _, id)) = queue.pop() else { break };
            // A commit with both marks may be a descendant of a wanted one that is dated no
            // earlier.
            slop = if undecided > 0 || time >= oldest_wanted { SLOP } else { slop - 1 };
            if slop == 0 {
                break;
            }
            queued.remove(&id);
            let mark = marks[&id];
            if mark == WANTED {
                oldest_wanted = oldest_wanted.min(time);
            }
            undecided -= usize::from(mark != BOTH);
            todo.extend(self.commit(id)?.parents.iter().map(|&parent| (parent, mark)));
        }
        let commits = self.commits.borrow();
        Ok(Range::collect(tips, |id| {
            commits.get(&id).filter(|_| marks[&id] == WANTED).map(Rc::as_ref)
        }))
    }

    /// Whether `tip` is `commit` or descends from it.
    pub fn reaches(&self, tip: Oid, commit: Oid) -> Result<bool> {
        Ok(self.range(&[commit], &[tip])?.commits.is_empty())
    }

    /// Of `candidates`, one that no other descends from.
    pub fn newest(&self, candidates: &[Oid]) -> Result<Option<Oid>> {
        let mut newest = None;
        for &candidate in candidates {
            newest = match newest {
                Some(kept) if self.reaches(kept, candidate)? => Some(kept),
                _ => Some(candidate),
            };
        }
        Ok(newest)
    }

    /// The newest commit in the history of both.
    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        let own = self.range(&[one], &[other])?;
        if own.commits.is_empty() { Ok(Some(one)) } else { self.newest(&own.boundary()) }
    }
}
