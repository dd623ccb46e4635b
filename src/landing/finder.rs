//! The way in: read the trunk once, and search it for many pieces of work.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::describe::{Describer, WorkOutline};
use super::differ::Differ;
use super::history::{History, NEVER};
use super::search::{find_landing, incomplete};
use super::sought::SoughtWork;
use super::step::Progress;
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, Range, Repo, oid, sha};
use crate::model::{Landing, Method, Presence, Sha, Time, Work};

/// A piece of work to look for.
pub struct Question<'a> {
    pub work: &'a Work,
    /// How far back to look, if this clone has none of the commits that the work names.
    pub since: Time,
}

/// Finds out whether pieces of work are on the trunk, as of one trunk commit.
///
/// Most of the cost is in reading the trunk's history, and each call does that once, so ask about
/// many pieces of work in one call. Nothing is written or fetched. An object that the clone lacks is
/// never an error: at worst, the answers that need it are [`Presence::Unknown`].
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

    /// An answer for each question, in order.
    pub fn works(&self, questions: &[Question<'_>]) -> Result<Vec<Landing>> {
        let answers = none_if_unknown(self.search_for_works(questions))?;
        Ok(answers.unwrap_or_else(|| vec![incomplete(self.repo); questions.len()]))
    }

    /// An answer for each commit, in order. A commit's work is whatever the trunk lacked of its
    /// history. That work comes with the answer, unless it changes nothing or cannot be read.
    pub fn heads(&self, heads: &[Oid]) -> Result<Vec<(Option<Work>, Landing)>> {
        let answers = none_if_unknown(self.search_for_heads(heads))?;
        Ok(answers.unwrap_or_else(|| vec![(None, incomplete(self.repo)); heads.len()]))
    }

    fn search_for_works(&self, questions: &[Question<'_>]) -> Result<Vec<Landing>> {
        let if_present = |sha: &Sha| Some(oid(sha)).filter(|&id| self.repo.commit(id).is_ok());
        let heads: Vec<_> = questions.iter().map(|q| if_present(&q.work.head)).collect();
        let floors: Vec<_> = questions.iter().map(|q| if_present(q.work.floor.as_ref()?)).collect();
        let tips: Vec<_> = heads.iter().chain(&floors).flatten().copied().collect();
        let off_trunk = self.repo.range(&tips, &[self.trunk])?;

        // The history must reach back to each work's floor, or to its date if it has none here.
        let mut anchors = Vec::new();
        let mut since = NEVER;
        let mut searches = Vec::new();
        for (n, question) in questions.iter().enumerate() {
            let mut start = floors[n];
            match heads[n] {
                Some(head) if off_trunk.contains(head) => start = start.or(Some(head)),
                Some(head) => anchors.push(head),
                None => {}
            }
            let floor = start.map_or_else(Vec::new, |start| fork_points(&off_trunk, start));
            if floor.is_empty() {
                since = since.min(question.since);
            }
            anchors.extend(&floor);
            searches.push((question.work, floor));
        }
        let load = || {
            let mut history = History::load(self.repo, self.trunk, &anchors, since)?;
            history.skip_oldest_step(|commit| since < NEVER || heads.contains(&Some(commit)));
            Ok((history, ()))
        };
        let (history, ()) = History::read(self.repo, self.trunk, NEVER, self.progress, load)?;
        self.map_in_parallel(&searches, |finder, (work, floor)| {
            finder.find(&history, &SoughtWork::new(finder.repo, work), floor)
        })
    }

    fn search_for_heads(&self, heads: &[Oid]) -> Result<Vec<(Option<Work>, Landing)>> {
        let mut oldest = NEVER;
        for &head in heads {
            oldest = oldest.min(self.repo.commit(head)?.time);
        }
        let load = || {
            let off_trunk = self.repo.range(heads, &[self.trunk])?;
            let anchors: Vec<_> =
                heads.iter().flat_map(|&id| fork_points(&off_trunk, id)).collect();
            Ok((History::load(self.repo, self.trunk, &anchors, NEVER)?, off_trunk))
        };
        let (history, off_trunk) =
            History::read(self.repo, self.trunk, oldest, self.progress, load)?;
        self.map_in_parallel(heads, |finder, &head| {
            let answer = none_if_unknown(finder.find_head(&history, &off_trunk, head))?;
            Ok(answer.unwrap_or_else(|| (None, incomplete(finder.repo))))
        })
    }

    fn find_head(
        &self,
        history: &History,
        off_trunk: &Range,
        head: Oid,
    ) -> Result<(Option<Work>, Landing)> {
        let repo = self.repo;
        let branch = if off_trunk.contains(head) {
            off_trunk.below(head)
        } else if let Some(trunk_before) = history.before_arrival(head) {
            repo.range(&[head], &[trunk_before])?
        } else {
            // After a fast-forward nothing says where the branch began, so its last commit is taken.
            repo.range(&[head], repo.commit(head)?.parent().as_slice())?
        };
        if branch.commits.iter().any(|commit| commit.cut) {
            if head == self.trunk {
                return Ok((None, Landing::by(Presence::Landed, Method::Ancestry, sha(head))));
            }
            return Ok((None, Landing::shallow()));
        }
        let (work, landing) = self.find_branch(history, &branch, head)?;
        let Some(base) = work.as_ref().and_then(|work| work.base.as_ref()).map(oid) else {
            return Ok((work, landing));
        };
        let fork_points = branch.boundary();
        if landing.method.is_some() || !off_trunk.contains(head) || fork_points.len() < 2 {
            return Ok((work, landing));
        }
        // The branch and the trunk can have several merge bases, if the trunk later merged something
        // that the branch had merged too. The squash was then made against one of the others.
        let beside_base = repo.range(&fork_points, &[base])?;
        let others = Vec::from_iter(fork_points.into_iter().filter(|&id| beside_base.contains(id)));
        if let Some(other_base) = history.newest(repo, &others)? {
            let longer_branch = repo.range(&[head], &[other_base])?;
            let other = self.find_branch(history, &longer_branch, head)?;
            if other.1.verdict == Presence::Landed {
                return Ok(other);
            }
        }
        Ok((work, landing))
    }

    /// Looks for all the commits of `branch`, which ends at `head`.
    fn find_branch(
        &self,
        history: &History,
        branch: &Range,
        head: Oid,
    ) -> Result<(Option<Work>, Landing)> {
        let repo = self.repo;
        let newest = |commits: &[Oid]| history.newest(repo, commits);
        let Some(outline) = WorkOutline::of_range(repo, branch, head, newest)? else {
            return Ok((None, Landing::because(Presence::Absent, "it changes nothing")));
        };
        let work =
            none_if_unknown(Describer::new(repo, &self.differ).describe(&outline))?.flatten();
        let sought = match &work {
            Some(work) => SoughtWork::new(repo, work),
            None => SoughtWork::with_missing_files(repo, &self.differ, &outline)?,
        };
        let landing = self.find(history, &sought, outline.base.as_slice())?;
        Ok((work, landing))
    }

    fn find(&self, history: &History, work: &SoughtWork<'_>, floor: &[Oid]) -> Result<Landing> {
        let landing = none_if_unknown(find_landing(self.repo, &self.differ, history, work, floor))?;
        Ok(landing.unwrap_or_else(|| incomplete(self.repo)))
    }

    /// The answer for each item, in order. Many items are shared among a few threads, each with a
    /// finder of its own.
    fn map_in_parallel<I: Sync, T: Send>(
        &self,
        items: &[I],
        answer: impl Fn(&LandingFinder<'_>, &I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        const ITEMS_PER_THREAD: usize = 16;
        const MOST_EXTRA_THREADS: usize = 3;
        let next = AtomicUsize::new(0);
        let answer_some = |finder: &LandingFinder<'_>| {
            let mut answers = Vec::new();
            loop {
                let n = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(n) else { return answers };
                answers.push((n, answer(finder, item)));
            }
        };
        let Self { trunk, progress, .. } = *self;
        let by_thread = self.repo.in_parallel(
            (items.len() / ITEMS_PER_THREAD).min(MOST_EXTRA_THREADS),
            || answer_some(self),
            |repo| answer_some(&LandingFinder::new(repo, trunk, progress)),
        );
        let mut answers: Vec<_> = by_thread.into_iter().flatten().collect();
        answers.sort_by_key(|&(n, _)| n);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }
}

/// The trunk commits at which the history of `commit` leaves the trunk; itself, if it is on it.
fn fork_points(off_trunk: &Range, commit: Oid) -> Vec<Oid> {
    if off_trunk.contains(commit) { off_trunk.below(commit).boundary() } else { vec![commit] }
}
