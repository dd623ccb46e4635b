//! The search itself: walk the trunk forward, and see the work arrive, be undone and arrive again.
//!
//! The methods, cheapest first: ancestry; rebase, where every commit has an equal; squash, where
//! the whole change has one; and replay. The middle two need only fingerprints.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::change::FileChange;
use super::describe::lossy;
use super::history::History;
use super::tracked::Tracked;
use super::{Differ, Finding, Step};
use crate::error::Result;
use crate::git::{Oid, Repo, oid, sha};
use crate::model::{Method, Print, Verdict, Work};

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Out,
    /// The head is an ancestor, but this merge left out some or all of its change.
    Discarded(Oid),
    In(Oid, Method),
    Undone {
        by: Oid,
        wholly: bool,
    },
}

/// One of the work's commits.
struct Part {
    commit: Oid,
    print: Print,
    on_trunk: bool,
}

struct Search<'a> {
    repo: &'a Repo,
    differ: &'a Differ<'a>,
    history: &'a History,
    work: &'a Work,
    /// Empty in a clone without the commits, until the trunk shows what they changed.
    files: Vec<Tracked>,
    parts: Vec<Part>,
    standing: Standing,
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
pub fn climb(
    repo: &Repo,
    differ: &Differ<'_>,
    history: &History,
    work: &Work,
    floor: &[Oid],
) -> Result<Finding> {
    let (head, line) = (oid(&work.head), history.line());
    let has_commits = repo.commit(head).is_ok()
        && work.base.as_ref().is_none_or(|base| repo.commit(oid(base)).is_ok());
    // A floor that a merge brought in may have been followed by the work within that same merge.
    let after = |&floor: &Oid| {
        history.arrival(floor).map(|n| n + usize::from(line.steps[n].commit == floor))
    };
    let start = floor.iter().filter_map(after).max().unwrap_or(0);
    let parts = work
        .commits
        .iter()
        .filter_map(|c| Some(Part { commit: oid(&c.sha), print: c.print?, on_trunk: false }));
    let mut search = Search {
        repo,
        differ,
        history,
        work,
        files: Vec::new(),
        parts: parts.collect(),
        standing: Standing::Out,
        todo: BTreeSet::new(),
        matched: HashSet::new(),
        before_first: None,
        has_landed: false,
        absorbed: false,
    };
    let arrival = history.arrival(head);
    if has_commits {
        let before_start = line
            .steps
            .get(start)
            .map_or(line.steps.last().map(|step| step.commit), |step| step.before);
        search.track(
            work.base.as_ref().map(oid),
            head,
            if arrival.is_some() { Some(head) } else { before_start },
        )?;
    }
    let shapes = search.parts.iter().map(|part| part.print.shape).chain([work.print.shape]);
    search.todo.extend(shapes.flat_map(|shape| line.shaped(shape)));
    search.todo.extend(
        work.files
            .iter()
            .flat_map(|file| file.paths())
            .flat_map(|path| line.touching(path.as_bytes())),
    );
    let mut next = start;
    if let Some(arrival) = arrival {
        search.descend(head, start, arrival)?;
        next = arrival + 1;
    }
    let touched = arrival.is_some() || search.todo.range(next..).next().is_some();
    while let Some(&n) = search.todo.range(next..).next() {
        search.take(&line.steps[n], &history.merged_by(repo, n)?)?;
        next = n + 1;
    }
    let paths = work.files.iter().flat_map(|file| file.paths()).map(str::to_owned);
    let paths: BTreeSet<_> =
        paths.chain(search.files.iter().flat_map(Tracked::paths).map(lossy)).collect();
    Ok(Finding {
        paths: paths.into_iter().collect(),
        touched,
        ..search.conclude(has_commits, history.is_cut(start))?
    })
}

impl Search<'_> {
    /// Follows the work's files, as they changed from `base` to `head`, from the commit `at`.
    fn track(&mut self, base: Option<Oid>, head: Oid, at: Option<Oid>) -> Result<()> {
        let listed: HashSet<_> = self.work.files.iter().flat_map(|file| file.paths()).collect();
        let mut edits = self.repo.diff(base, head)?;
        edits.retain(|edit| listed.is_empty() || listed.contains(lossy(&edit.path).as_str()));
        self.todo.extend(edits.iter().flat_map(|edit| self.history.line().touching(&edit.path)));
        let changes = self.differ.changes(&edits)?.into_iter();
        self.files =
            changes.map(|change| Tracked::new(self.repo, change, at)).collect::<Result<_>>()?;
        Ok(())
    }

    /// The head is an ancestor of the trunk. Checks that its change made it all the way there.
    fn descend(&mut self, head: Oid, start: usize, arrival: usize) -> Result<()> {
        let steps = &self.history.line().steps;
        self.land(steps[arrival].commit, Method::Ancestry);
        for (step, other) in self.history.ascent(self.repo, head)? {
            let Some(other) = other else {
                self.take(&step, &[])?;
                continue;
            };
            self.advance(&step)?;
            let Some(before) = step.before.filter(|_| self.files.iter().any(|file| file.touched))
            else {
                continue;
            };
            let base = self.repo.merge_base(before, other)?;
            for n in 0..self.files.len() {
                if self.files[n].touched
                    && self.files[n].was_dropped(self.repo, self.differ, other, base)?
                {
                    self.leave(Standing::Discarded(step.commit));
                }
            }
        }
        if !matches!(self.standing, Standing::In(..)) {
            return Ok(());
        }
        for file in &mut self.files {
            file.touched = false;
            file.land();
        }
        // An early commit of the work may have landed, and been reverted, before the head did.
        let mut undone = HashMap::new();
        for step in self.todo.range(start.min(arrival)..arrival).map(|&n| &steps[n]) {
            let is_own = self.parts.iter().any(|part| part.commit == step.commit);
            for (n, part) in self.parts.iter().enumerate() {
                if step.equals(self.differ, &part.print)? {
                    undone.remove(&n);
                } else if !is_own
                    && self.history.position(part.commit) < self.history.position(step.commit)
                    && step.inverts(self.differ, &part.print)?
                {
                    undone.insert(n, step.commit);
                }
            }
        }
        for (n, by) in undone {
            if !self.parts[n + 1..].iter().any(|later| later.print == self.parts[n].print) {
                self.parts[n].on_trunk = false;
                self.standing = Standing::Undone { by, wholly: false };
            }
        }
        Ok(())
    }

    fn advance(&mut self, step: &Step) -> Result<()> {
        for n in 0..self.files.len() {
            let (earlier, rest) = self.files.split_at_mut(n);
            let Some((file, later)) = rest.split_first_mut() else { break };
            let from = file.change.from.clone();
            let is_free = |path: &[u8]| {
                from.as_deref() != Some(path)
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
    fn take(&mut self, step: &Step, merged: &[std::rc::Rc<Step>]) -> Result<()> {
        self.advance(step)?;
        let was_in = matches!(self.standing, Standing::In(..));
        // A merged commit counts only if the merge kept its changes to the work's files.
        let is_kept = |side: &Step| {
            let lost = |path: &str| {
                side.edit(path.as_bytes()).is_some() && step.edit(path.as_bytes()).is_none()
            };
            !step.edits.is_empty() && !self.work.files.iter().any(|file| lost(&file.path))
        };
        let kept: Vec<_> = merged.iter().filter(|side| is_kept(side)).collect();
        for side in &kept {
            self.compare(side, step)?;
        }
        if kept.is_empty()
            || was_in == matches!(self.standing, Standing::In(..)) && !self.is_partly_undone()
        {
            self.compare(step, step)?;
        }
        let is_in = matches!(self.standing, Standing::In(..));
        if (was_in && is_in || self.is_partly_undone()) && self.is_taken_back(step)? {
            self.leave(Standing::Undone { by: step.commit, wholly: true });
        } else if !was_in && !is_in {
            self.replay(step)?;
        }
        Ok(())
    }

    fn is_partly_undone(&self) -> bool {
        matches!(self.standing, Standing::Undone { wholly: false, .. })
    }

    /// Compares one commit's fingerprint with the work's. The first-parent line gained it with `step`.
    fn compare(&mut self, commit: &Step, step: &Step) -> Result<()> {
        let (differ, by) = (self.differ, step.commit);
        let is_in = matches!(self.standing, Standing::In(..));
        if !is_in {
            if let Some(n) = self.find_part(false, |print| commit.equals(differ, print))? {
                self.before_first.get_or_insert(step.before);
                self.parts[n].on_trunk = true;
                if self.parts.iter().all(|part| part.on_trunk)
                    && (!self.work.mixed || self.is_partly_undone())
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
            Standing::Undone { by, wholly: true }
        } else if let Some(n) = self.find_part(true, |print| commit.inverts(differ, print))? {
            self.parts[n].on_trunk = false;
            if !is_in && !self.is_partly_undone() {
                return Ok(());
            }
            Standing::Undone { by, wholly: self.parts.iter().all(|part| !part.on_trunk) }
        } else {
            return Ok(());
        };
        self.leave(undone);
        Ok(())
    }

    fn find_part(
        &self,
        on_trunk: bool,
        test: impl Fn(&Print) -> Result<bool>,
    ) -> Result<Option<usize>> {
        for (n, part) in self.parts.iter().enumerate() {
            if part.on_trunk == on_trunk && test(&part.print)? {
                return Ok(Some(n));
            }
        }
        Ok(None)
    }

    /// Without the commits: notes which files `commit` changes as the work did, and whether that is all of them.
    fn match_files(&mut self, commit: &Step) -> Result<bool> {
        if !self.files.is_empty() && !self.has_landed {
            return Ok(false);
        }
        let mut equal = 0;
        for (n, file) in self.work.files.iter().enumerate() {
            if commit.edit(file.path.as_bytes()).is_none() {
                continue;
            }
            let changes = commit.changes(self.differ)?;
            if let Ok(at) =
                changes.binary_search_by(|change| change.path.as_slice().cmp(file.path.as_bytes()))
                && self.differ.growth(changes[at].before, changes[at].after)? == file.print.growth
                && self.differ.print(&changes[at])? == file.print
            {
                self.matched.insert(n);
                equal += 1;
            }
        }
        Ok(equal > 0 && equal == self.work.files.len())
    }

    fn replay(&mut self, step: &Step) -> Result<()> {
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

    fn arrive(&mut self, step: &Step, method: Method) -> Result<()> {
        if self.files.is_empty() {
            self.track(self.before_first.unwrap_or(step.before), step.commit, Some(step.commit))?;
        }
        self.land(step.commit, method);
        Ok(())
    }

    fn land(&mut self, commit: Oid, method: Method) {
        (self.standing, self.has_landed, self.absorbed) =
            (Standing::In(commit, method), true, false);
        self.parts.iter_mut().for_each(|part| part.on_trunk = true);
        self.files.iter_mut().for_each(Tracked::land);
    }

    fn leave(&mut self, standing: Standing) {
        self.standing = standing;
        if !self.is_partly_undone() {
            self.parts.iter_mut().for_each(|part| part.on_trunk = false);
        }
    }

    /// Whether `step` leaves every file as if the work had never landed, and not by moving it elsewhere.
    fn is_taken_back(&mut self, step: &Step) -> Result<bool> {
        let differ = self.differ;
        if self.absorbed
            || !self.files.iter().any(|file| file.touched)
            || !self.all_files(|file| file.is_absent(differ))?
        {
            return Ok(false);
        }
        let is_ours = |named: &Oid| {
            matches!(self.standing, Standing::In(landing, _) if landing == *named)
                || self.parts.iter().any(|part| part.commit == *named)
        };
        if step.claims_to_revert(self.repo)?.iter().any(is_ours) {
            return Ok(true);
        }
        let only_added = self.files.iter().all(|file| file.change.before.is_none());
        self.absorbed =
            only_added && self.files.iter().any(Tracked::was_outgrown) || self.is_moved(step)?;
        Ok(!self.absorbed)
    }

    /// Whether most of the lines that the work added are still somewhere in what `step` changed.
    fn is_moved(&self, step: &Step) -> Result<bool> {
        let added = gains(self.differ, self.files.iter().map(|file| &file.change))?;
        let kept = gains(self.differ, step.changes(self.differ)?.iter())?;
        let added: Vec<_> =
            added.iter().filter(|&(_, &gain)| gain > 0).map(|(line, _)| line).collect();
        Ok(2 * added.iter().filter(|line| kept.get(**line).is_some_and(|&gain| gain >= 0)).count()
            > added.len())
    }

    fn conclude(&mut self, has_commits: bool, is_cut: bool) -> Result<Finding> {
        let found = |verdict, method, commit| Finding {
            method: Some(method),
            commit: Some(sha(commit)),
            ..Finding::new(verdict)
        };
        let mut finding = match self.standing {
            Standing::In(commit, method) => return Ok(found(Verdict::Landed, method, commit)),
            Standing::Undone { by, wholly: true } => {
                return Ok(found(Verdict::Reverted, Method::Revert, by));
            }
            Standing::Undone { by, wholly: false } => found(Verdict::Partial, Method::Revert, by),
            Standing::Discarded(merge) => Finding::because(
                Verdict::Absent,
                format!("merge {} left its change out", sha(merge).short()),
            ),
            Standing::Out if is_cut => return Ok(super::shallow()),
            Standing::Out => Finding::new(Verdict::Absent),
        };
        let total = if self.files.is_empty() { self.work.files.len() } else { self.files.len() };
        if self.files.is_empty() {
            let unmatched =
                self.work.files.iter().enumerate().filter(|(n, _)| !self.matched.contains(n));
            finding.missing = unmatched.map(|(_, file)| file.path.clone()).collect();
        }
        for file in &mut self.files {
            if !file.is_present(self.differ)? {
                finding.missing.push(lossy(&file.change.path));
            }
        }
        finding.missing.sort();
        let some_landed = (1..total).contains(&finding.missing.len())
            || self.parts.iter().any(|part| part.on_trunk);
        if some_landed {
            finding.verdict = Verdict::Partial;
        } else if !finding.is_undone() {
            finding.missing.clear();
        }
        if !has_commits && self.standing == Standing::Out {
            let reason = format!(
                "commit {} is not in this clone, and the trunk has no equal of all of it",
                self.work.head.short()
            );
            return Ok(Finding {
                missing: finding.missing,
                ..Finding::unknown(reason, "git fetch, once its branch is pushed")
            });
        }
        Ok(finding)
    }
}

/// For each line of substance, how many more of it the files have after their changes than before.
fn gains<'a>(
    differ: &Differ<'_>,
    changes: impl Iterator<Item = &'a FileChange>,
) -> Result<HashMap<Vec<u8>, i64>> {
    let mut gains = HashMap::new();
    for change in changes {
        for (side, gain) in [(change.before, -1), (change.after, 1)] {
            let Some(text) = differ.text(side)? else { continue };
            let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
            for line in lines.filter(|line| line.iter().any(|byte| !byte.is_ascii_punctuation())) {
                *gains.entry(line.to_vec()).or_default() += gain;
            }
        }
    }
    Ok(gains)
}
