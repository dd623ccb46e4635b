//! Has this work landed? Answered from history alone, with no board.

mod change;
mod describe;
mod history;
mod rename;
mod search;
mod tracked;

use std::sync::atomic::{AtomicUsize, Ordering};

pub use change::Differ;
pub use describe::Describer;
use history::History;
pub use history::TrunkStep;

use crate::error::{Code, Result};
use crate::git::{Oid, Range, Repo, oid, sha};
use crate::model::{Landing, Method, Presence, Sha, Time, Work};

/// Reports a long search's progress: commits done, and commits in all.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// The answer for a search that needed an object of the trunk's history that this clone lacks.
pub fn incomplete(repo: &Repo) -> Landing {
    let is_shallow = repo.cuts().is_ok_and(|cuts| !cuts.is_empty());
    if is_shallow { Landing::shallow() } else { Landing::missing_objects() }
}

/// A piece of work to look for.
pub struct Question<'a> {
    pub work: &'a Work,
    /// Where to look from, if this clone has none of the commits that the work names.
    pub since: Time,
}

/// Answers questions about one state of the trunk.
pub struct LandingFinder<'a> {
    repo: &'a Repo,
    differ: Differ<'a>,
    trunk: Oid,
    progress: Progress<'a>,
}

impl<'a> LandingFinder<'a> {
    pub fn new(repo: &'a Repo, trunk: Oid, progress: Progress<'a>) -> Self {
        Self { repo, differ: Differ::new(repo), trunk, progress }
    }

    /// A finding for each question, from one reading of the trunk.
    pub fn works(&self, questions: &[Question<'_>]) -> Result<Vec<Landing>> {
        let present = |sha: &Sha| Some(oid(sha)).filter(|&id| self.repo.commit(id).is_ok());
        let ends: Vec<_> = questions
            .iter()
            .map(|q| (present(&q.work.head), q.work.floor.as_ref().and_then(present)))
            .collect();
        let tips: Vec<_> =
            ends.iter().flat_map(|&(head, floor)| head.into_iter().chain(floor)).collect();
        let answer = || {
            let off = self.repo.range(&tips, &[self.trunk])?;
            let (mut anchors, mut since) = (Vec::new(), Time(i64::MAX));
            let mut sought = Vec::new();
            for (question, &(head, floor)) in questions.iter().zip(&ends) {
                let floor = floor.or(head.filter(|&head| off.contains(head)));
                let floor = floor.map(|commit| meeting(&off, commit)).unwrap_or_default();
                if floor.is_empty() {
                    since = since.min(question.since);
                }
                anchors.extend(
                    head.filter(|&head| !off.contains(head)).into_iter().chain(floor.clone()),
                );
                sought.push((question.work, floor));
            }
            let is_sought = |commit| {
                since < Time(i64::MAX) || ends.iter().any(|&(head, _)| head == Some(commit))
            };
            let load = || {
                Ok((
                    History::load(self.repo, self.trunk, &anchors, since)?.after_ground(is_sought),
                    (),
                ))
            };
            let start = (self.trunk, Time(i64::MAX));
            let (history, ()) = History::read(self.repo, start, self.progress, load)?;
            self.each(&sought, |judge, (work, floor)| judge.find(&history, work, floor))
        };
        self.or_unknown(answer(), |finding| vec![finding; questions.len()])
    }

    /// A finding for each commit, taking its work to be whatever the trunk lacked of it.
    pub fn heads(&self, heads: &[Oid]) -> Result<Vec<(Option<Work>, Landing)>> {
        let answer = || {
            let mut oldest = Time(i64::MAX);
            for &head in heads {
                oldest = oldest.min(self.repo.commit(head)?.time);
            }
            let load = || {
                let off = self.repo.range(heads, &[self.trunk])?;
                let anchors: Vec<_> = heads.iter().flat_map(|&head| meeting(&off, head)).collect();
                Ok((History::load(self.repo, self.trunk, &anchors, Time(i64::MAX))?, off))
            };
            let (history, off) =
                History::read(self.repo, (self.trunk, oldest), self.progress, load)?;
            self.each(heads, |judge, &head| {
                judge.or_unknown(judge.head(&history, &off, head), |finding| (None, finding))
            })
        };
        self.or_unknown(answer(), |finding| vec![(None, finding); heads.len()])
    }

    fn head(&self, history: &History, off: &Range, head: Oid) -> Result<(Option<Work>, Landing)> {
        let own = match history.before_arrival(head) {
            _ if off.contains(head) => off.below(head),
            Some(trunk_before) => self.repo.range(&[head], &[trunk_before])?,
            // After a fast-forward nothing says where the branch began, so its last commit stands for it.
            None => self.repo.range(&[head], self.repo.commit(head)?.parent().as_slice())?,
        };
        if own.commits.iter().any(|commit| commit.cut) {
            let is_the_trunk = Landing::by(Presence::Landed, Method::Ancestry, sha(head));
            return Ok((None, if head == self.trunk { is_the_trunk } else { Landing::shallow() }));
        }
        let describer = Describer::new(self.repo, &self.differ);
        let Some(work) = describer.range(&own, head, |ids| history.newest(self.repo, ids))? else {
            return Ok((None, Landing::because(Presence::Absent, "it changes nothing")));
        };
        let floor: Vec<_> = work.floor.iter().map(oid).collect();
        let finding = self.find(history, &work, &floor)?;
        Ok((Some(work), finding))
    }

    fn find(&self, history: &History, work: &Work, floor: &[Oid]) -> Result<Landing> {
        let found = search::find_landing(self.repo, &self.differ, history, work, floor);
        self.or_unknown(found, |finding| finding)
    }

    /// The answer for each item, in order. Many are shared among a few cores.
    fn each<I: Sync, T: Send>(
        &self,
        items: &[I],
        answer: impl Fn(&LandingFinder<'_>, &I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        const WORTH_A_THREAD: usize = 16;
        const MOST_THREADS: usize = 3;
        let (next, trunk, progress) = (AtomicUsize::new(0), self.trunk, self.progress);
        let work = |judge: &LandingFinder<'_>| {
            let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            Vec::from_iter(mine.map_while(|n| Some((n, answer(judge, items.get(n)?)))))
        };
        let threads = (items.len() / WORTH_A_THREAD).min(MOST_THREADS);
        let shares = self.repo.in_parallel(
            threads,
            || work(self),
            |repo| work(&LandingFinder::new(repo, trunk, progress)),
        );
        let mut answers: Vec<_> = shares.into_iter().flatten().collect();
        answers.sort_by_key(|&(n, _)| n);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }

    fn or_unknown<T>(&self, result: Result<T>, wrap: impl FnOnce(Landing) -> T) -> Result<T> {
        match result {
            Err(error) if error.code == Code::CannotTell => Ok(wrap(incomplete(self.repo))),
            other => other,
        }
    }
}

/// Where a commit's history meets the trunk, given the commits that are `off` it.
fn meeting(off: &Range, commit: Oid) -> Vec<Oid> {
    if off.contains(commit) { off.below(commit).boundary() } else { vec![commit] }
}

/// Whether work that landed at `landed` and was undone at `undone` counts as reverted for that alone.
pub fn is_soon_after(landed: Time, undone: Time) -> bool {
    undone.0 - landed.0 <= 7 * 86_400
}
