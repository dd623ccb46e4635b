//! The search itself: walk the trunk forward, and see the work arrive, be undone and arrive again.
//!
//! The methods, cheapest first: ancestry; rebase, where every commit has an equal; squash, where
//! the whole change has one; and replay. The middle two need only fingerprints.

mod answer;
mod merges;
mod undo;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::history::History;
use super::tracked::Tracked;
use super::{Differ, TrunkStep};
use crate::error::Result;
use crate::git::{Oid, Repo, oid};
use crate::model::{Fingerprint, Landing, Method, RepoPath, Work, WorkCommit};

#[derive(Clone, Copy, PartialEq)]
enum WorkState {
    Out,
    /// The head is an ancestor, but this merge left out some or all of its change.
    Discarded {
        merge: Oid,
        wholly: bool,
    },
    In(Oid, Method),
    Undone {
        by: Oid,
        wholly: bool,
    },
}

/// One of the work's commits.
struct Part {
    commit: Oid,
    print: Fingerprint,
    on_trunk: bool,
    /// The commit that stands for it on the trunk, while the rest of the work is awaited.
    copy: Option<Oid>,
}

struct Search<'a> {
    repo: &'a Repo,
    differ: &'a Differ<'a>,
    history: &'a History,
    work: &'a Work,
    has_commits: bool,
    /// Empty in a clone without the commits, until the trunk shows what they changed.
    files: Vec<Tracked>,
    parts: Vec<Part>,
    state: WorkState,
    /// The steps still to take: those that touch a file, or have the paths of a commit.
    todo: BTreeSet<usize>,
    /// Without the commits: the work's files whose fingerprints the trunk has matched.
    matched: HashSet<usize>,
    /// The trunk before the first step that matched anything.
    before_first: Option<Option<Oid>>,
    has_landed: bool,
    /// The work lives on in another form, so that its files no longer tell whether it was undone.
    absorbed: bool,
}

/// Looks for `work` in the steps after `floor`.
pub fn find_landing(
    repo: &Repo,
    differ: &Differ<'_>,
    history: &History,
    work: &Work,
    floor: &[Oid],
) -> Result<Landing> {
    let search = || Search::new(repo, differ, history, work);
    let (head, line) = (oid(&work.head), history.line());
    // A floor that a merge brought in may have been followed by the work within that same merge.
    let after = |&floor: &Oid| {
        history.arrival(floor).map(|n| n + usize::from(line.steps[n].commit == floor))
    };
    let start = floor.iter().filter_map(after).max().unwrap_or(0);
    // Without the base, nothing shows whether the merge that brought the head kept its change.
    let arrival = history.arrival(head).filter(|_| search().has_commits);
    let finding = search().run(start, arrival)?;
    if finding.dropped_by.is_none() {
        return Ok(finding);
    }
    // `merge -s ours` is also how people close a branch whose work landed some other way.
    let otherwise = search().run(start, None)?;
    Ok(if otherwise.method.is_some() { otherwise } else { finding })
}

impl<'a> Search<'a> {
    fn new(repo: &'a Repo, differ: &'a Differ<'a>, history: &'a History, work: &'a Work) -> Self {
        let part = |commit: &WorkCommit| {
            Some(Part {
                commit: oid(&commit.sha),
                print: commit.print?,
                on_trunk: false,
                copy: None,
            })
        };
        Self {
            repo,
            differ,
            history,
            work,
            has_commits: work.base.iter().chain([&work.head]).all(|c| repo.commit(oid(c)).is_ok()),
            files: Vec::new(),
            parts: work.commits.iter().filter_map(part).collect(),
            state: WorkState::Out,
            todo: BTreeSet::new(),
            matched: HashSet::new(),
            before_first: None,
            has_landed: false,
            absorbed: false,
        }
    }

    /// Takes the steps from `start` on, or from the head's `arrival` if it is an ancestor.
    fn run(mut self, start: usize, arrival: Option<usize>) -> Result<Landing> {
        let (work, head, line) = (self.work, oid(&self.work.head), self.history.line());
        if self.has_commits {
            let at = match (arrival, line.steps.get(start)) {
                (Some(_), _) => Some(head),
                (None, Some(step)) => step.before,
                (None, None) => line.steps.last().map(|step| step.commit),
            };
            self.track(work.base.as_ref().map(oid), head, at)?;
        }
        let paths = || work.files.iter().flat_map(|file| file.paths());
        let shapes = self.parts.iter().map(|part| part.print.shape).chain([work.print.shape]);
        self.todo.extend(shapes.flat_map(|shape| line.shaped(shape)));
        self.todo.extend(paths().flat_map(|path| line.touching(path)));
        let mut next = start;
        if let Some(arrival) = arrival {
            self.descend(head, arrival)?;
            next = arrival + 1;
        }
        while let Some(&n) = self.todo.range(next..).next() {
            self.take(&line.steps[n], &self.history.merged_by(self.repo, n)?)?;
            next = n + 1;
        }
        let followed = self.files.iter().flat_map(Tracked::paths).map(RepoPath::as_stored);
        let paths: BTreeSet<_> = paths().cloned().chain(followed).collect();
        let finding = self.conclude(self.history.is_cut(start))?;
        Ok(Landing { paths: paths.into_iter().collect(), ..finding })
    }

    /// Follows the work's files, as they changed from `base` to `head`, from the commit `at`.
    fn track(&mut self, base: Option<Oid>, head: Oid, at: Option<Oid>) -> Result<()> {
        let listed: HashSet<_> = self.work.files.iter().flat_map(|file| file.paths()).collect();
        let mut edits = self.repo.diff(base, head)?;
        edits.retain(|edit| listed.is_empty() || listed.contains(&edit.path.as_stored()));
        self.todo.extend(edits.iter().flat_map(|edit| self.history.line().touching(&edit.path)));
        let changes = self.differ.changes(&edits)?.into_iter();
        let follow = |change| match at {
            _ if at == base => Ok(Tracked::before(change)),
            _ if at == Some(head) => Ok(Tracked::after(change)),
            _ => Tracked::new(self.repo, change, at),
        };
        self.files = changes.map(follow).collect::<Result<_>>()?;
        Ok(())
    }

    fn advance(&mut self, step: &TrunkStep) -> Result<()> {
        for n in 0..self.files.len() {
            let (earlier, rest) = self.files.split_at_mut(n);
            let Some((file, later)) = rest.split_first_mut() else { break };
            let from = file.change.from.clone();
            let is_free = |path: &RepoPath| {
                from.as_ref() != Some(path)
                    && !earlier
                        .iter()
                        .chain(later.iter())
                        .flat_map(Tracked::paths)
                        .any(|own| own == path)
            };
            if file.advance(self.differ, step, is_free)? {
                self.todo.extend(self.history.line().touching(&file.path));
            }
        }
        Ok(())
    }

    /// Takes one step of the trunk, which `merged` in some commits if it is a merge.
    fn take(&mut self, step: &TrunkStep, merged: &[Arc<TrunkStep>]) -> Result<()> {
        self.advance(step)?;
        let was_in = matches!(self.state, WorkState::In(..));
        let mut kept = Vec::new();
        for side in merged {
            if self.resembles(side)? && self.survives(side, step)? {
                kept.push(side);
            }
        }
        for side in &kept {
            self.compare(side, step)?;
        }
        if kept.is_empty()
            || was_in == matches!(self.state, WorkState::In(..)) && !self.is_partly_undone()
        {
            self.compare(step, step)?;
        }
        let is_in = matches!(self.state, WorkState::In(..));
        if (was_in && is_in || self.is_partly_undone()) && self.is_taken_back(step)? {
            self.leave(WorkState::Undone { by: step.commit, wholly: true });
        } else if !was_in && !is_in {
            self.replay(step)?;
        }
        Ok(())
    }

    fn is_partly_undone(&self) -> bool {
        matches!(self.state, WorkState::Undone { wholly: false, .. })
    }

    /// Compares one commit's fingerprint with the work's. The first-parent line gained it with `step`.
    fn compare(&mut self, commit: &TrunkStep, step: &TrunkStep) -> Result<()> {
        let (differ, by) = (self.differ, step.commit);
        let is_in = matches!(self.state, WorkState::In(..));
        if !is_in {
            if let Some(n) = self.find_part(false, |print| commit.equals(differ, print))? {
                self.before_first.get_or_insert(step.before);
                (self.parts[n].on_trunk, self.parts[n].copy) = (true, Some(commit.commit));
                if self.parts.iter().all(|part| part.on_trunk)
                    && (!self.work.mixed || self.is_partly_undone())
                    && self.strike_undone_parts(step.commit)?.is_none()
                {
                    return self.arrive(step, Method::Rebase);
                }
                if !commit.equals(differ, &self.work.print)? {
                    return self.match_files(commit).map(drop);
                }
            }
            if commit.equals(differ, &self.work.print)? || self.match_files(commit)? {
                self.before_first = Some(step.before);
                return self.arrive(step, Method::Squash);
            }
        }
        let undone = if is_in && commit.inverts(differ, &self.work.print)? {
            WorkState::Undone { by, wholly: true }
        } else if let Some(n) = self.find_part(true, |print| commit.inverts(differ, print))? {
            // A commit that the work itself took back can be taken back again at no loss.
            // A landing that stands in for the work cannot show that: it may lack this commit's change.
            let is_shown = !self.has_commits || self.repo.commit(self.parts[n].commit).is_ok();
            if is_in && is_shown && self.all_files(|file| file.is_present(differ))? {
                return Ok(());
            }
            (self.parts[n].on_trunk, self.parts[n].copy) = (false, None);
            if !is_in && !self.is_partly_undone() {
                return Ok(());
            }
            WorkState::Undone { by, wholly: self.parts.iter().all(|part| !part.on_trunk) }
        } else {
            return Ok(());
        };
        self.leave(undone);
        Ok(())
    }

    fn find_part(
        &self,
        on_trunk: bool,
        test: impl Fn(&Fingerprint) -> Result<bool>,
    ) -> Result<Option<usize>> {
        for (n, part) in self.parts.iter().enumerate() {
            if part.on_trunk == on_trunk && test(&part.print)? {
                return Ok(Some(n));
            }
        }
        Ok(None)
    }

    /// Whether [`Self::compare`] could make anything of `commit`.
    fn resembles(&self, commit: &TrunkStep) -> Result<bool> {
        for print in self.parts.iter().map(|part| &part.print).chain([&self.work.print]) {
            if commit.equals(self.differ, print)? || commit.inverts(self.differ, print)? {
                return Ok(true);
            }
        }
        Ok(!self.equal_files(commit)?.is_empty())
    }

    /// The work's files that `commit` changes as the work did. With the commits, replay says more.
    fn equal_files(&self, commit: &TrunkStep) -> Result<Vec<usize>> {
        let mut equal = Vec::new();
        if !self.files.is_empty() && !self.has_landed {
            return Ok(equal);
        }
        for (n, file) in self.work.files.iter().enumerate() {
            if commit.changes_file(self.differ, file)? {
                equal.push(n);
            }
        }
        Ok(equal)
    }

    /// Notes the [`Self::equal_files`], and says whether that is all of them.
    fn match_files(&mut self, commit: &TrunkStep) -> Result<bool> {
        let equal = self.equal_files(commit)?;
        self.matched.extend(&equal);
        Ok(!equal.is_empty() && equal.len() == self.work.files.len())
    }

    fn replay(&mut self, step: &TrunkStep) -> Result<()> {
        let differ = self.differ;
        if self.files.iter().any(Tracked::is_untouched)
            || !self.all_files(|file| file.is_present(differ))?
        {
            return Ok(());
        }
        for n in 0..self.files.len() {
            if self.files[n].is_news(differ)? {
                return self.arrive(step, Method::Replay);
            }
        }
        Ok(())
    }

    /// Whether there are files and `test` holds for all. One that fails goes first next time, when
    /// its answer is likely still known.
    fn all_files(&mut self, test: impl Fn(&mut Tracked) -> Result<bool>) -> Result<bool> {
        for n in 0..self.files.len() {
            if !test(&mut self.files[n])? {
                self.files.swap(0, n);
                return Ok(false);
            }
        }
        Ok(!self.files.is_empty())
    }

    fn arrive(&mut self, step: &TrunkStep, method: Method) -> Result<()> {
        if self.files.is_empty() {
            self.track(self.before_first.unwrap_or(step.before), step.commit, Some(step.commit))?;
        }
        self.land(step.commit, method);
        Ok(())
    }

    fn land(&mut self, commit: Oid, method: Method) {
        (self.state, self.has_landed, self.absorbed) = (WorkState::In(commit, method), true, false);
        self.parts.iter_mut().for_each(|part| (part.on_trunk, part.copy) = (true, None));
        self.files.iter_mut().for_each(Tracked::land);
    }

    fn leave(&mut self, state: WorkState) {
        self.state = state;
        if !self.is_partly_undone() {
            self.parts.iter_mut().for_each(|part| (part.on_trunk, part.copy) = (false, None));
        }
    }
}
