//! What has happened to the trunk since the last audit, and which finished cards it may concern.

use std::collections::{BTreeMap, HashSet};

use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, Range, oid, sha};
use crate::landing::{Differ, TrunkStep};
use crate::model::{Card, CardId, CurrentCard, Observation, RepoPath, Sha, State, Time, Work};
use crate::project::Project;
use crate::store::local::AuditCursor;
use crate::store::{CardSet, Filter, Mark, View};

/// The difference between the trunk at the last audit and now. It spares the audit looking again at
/// work that no new commit touches, and finds the few `done` cards that one may have undone.
#[derive(Default)]
pub struct TrunkDelta {
    /// False when the last audit's findings cannot be carried forward.
    pub is_complete: bool,
    pub gained: Range,
    /// The commits that this clone saw on the trunk, and that it no longer has.
    pub lost: Range,
    /// The paths that the gained commits touch.
    pub paths: HashSet<RepoPath>,
    /// Confirmed cards that a gained commit may have reverted, or whose landing was lost.
    pub suspects: BTreeMap<CardId, Card>,
}

impl TrunkDelta {
    pub fn since(
        project: &Project,
        view: &View<'_>,
        last: Option<&AuditCursor>,
        now: &AuditCursor,
    ) -> Result<Self> {
        let repo = &project.repo;
        let tip = oid(&now.tip);
        let last = last.filter(|last| last.trunk == now.trunk);
        if last == Some(now) {
            return Ok(Self { is_complete: true, ..Self::default() });
        }
        // A first audit takes over from whoever confirmed a card last.
        let done = Filter { states: vec![State::Done], ..Filter::default() };
        let newest_done = view
            .list::<CurrentCard>(&done, Some(1), Time(0))?
            .cards
            .pop()
            .and_then(|card| card.observation().cloned());
        let is_idle = newest_done.is_none()
            && view.activity(CardSet::Attempted)? == 0
            && view.counts(Time(0))?.iter().all(|&(state, n)| n == 0 || !state.is_claimed());
        let from: Option<Sha> =
            last.map(|last| last.tip.clone()).or(newest_done.map(|observed| observed.seen.trunk));
        let Some(from) = from.map(|from| oid(&from)).filter(|_| !is_idle) else {
            return Ok(Self::default());
        };
        let Some(gained) = none_if_unknown(repo.range(&[tip], &[from]))? else {
            return Ok(Self::default());
        };

        let mut delta =
            Self { is_complete: last.is_some_and(|last| last.cuts == now.cuts), ..Self::default() };
        // A shallow fetch makes the old tip look lost, by cutting the new one off from it.
        if gained.commits.iter().any(|commit| commit.cut) {
            delta.is_complete = false;
        } else if last.is_some() {
            delta.lost = repo.range(&[from], &[tip])?;
        }
        for commit in delta.lost.commits.clone() {
            delta.is_complete = false;
            delta.suspect(view.marked(Mark::Landing(&sha(commit.id)))?);
        }
        // A merge into somebody's stale branch puts the old trunk on its side, and can drop it there.
        let mut line = Some(tip);
        while let Some(at) = line.and_then(|commit| gained.position(commit)) {
            line = gained.commits[at].parent();
        }
        if let Some(fork) = line.filter(|&fork| fork != from && delta.lost.commits.is_empty()) {
            for commit in repo.range(&[from], &[fork])?.commits {
                delta.suspect(view.marked(Mark::Landing(&sha(commit.id)))?);
            }
        }
        // Nothing that happened beyond a cut has been looked at.
        if now.cuts.is_empty() && last.is_some_and(|last| !last.cuts.is_empty()) {
            delta.suspect(view.in_states(&[State::Done])?);
        }
        let pairs: Vec<_> =
            gained.commits.iter().filter(|c| !c.cut).map(|c| (c.parent(), c.id)).collect();
        let steps = none_if_unknown(TrunkStep::all(repo, &pairs, project.progress()))?;
        delta.is_complete &= steps.is_some();
        let differ = Differ::new(repo);
        for step in steps.iter().flatten() {
            delta.paths.extend(step.edits.iter().map(|edit| edit.path.as_stored()));
            for named in step.claims_to_revert(repo)?.into_iter().map(sha) {
                delta.suspect(view.marked(Mark::Landing(&named))?);
                delta.suspect(view.marked(Mark::Submitted(&named))?);
            }
            none_if_unknown(delta.suspect_by_content(project, view, &differ, step))?;
        }
        Ok(Self { gained, ..delta })
    }

    fn suspect(&mut self, cards: impl IntoIterator<Item = Card>) {
        let confirmed = cards.into_iter().filter(|card| confirmations(card).next().is_some());
        self.suspects.extend(confirmed.map(|card| (card.id.clone(), card)));
    }

    fn suspect_by_content(
        &mut self,
        project: &Project,
        view: &View<'_>,
        differ: &Differ<'_>,
        step: &TrunkStep,
    ) -> Result<()> {
        let same_paths = view.marked(Mark::Shape(step.shape()))?;
        if !same_paths.is_empty() {
            match none_if_unknown(step.inverse(differ))? {
                Some(inverse) => self.suspect(view.marked(Mark::Fingerprint(&inverse))?),
                None => self.suspect(same_paths.iter().cloned()),
            }
        }
        for card in same_paths {
            for seen in confirmations(&card) {
                if none_if_unknown(restores(project, step, oid(&seen.commit)))? == Some(true) {
                    self.suspect([card.clone()]);
                }
            }
        }
        for change in step.changes(differ)? {
            let same_file = view.marked(Mark::Shape(change.shape()))?;
            if same_file.is_empty() {
                continue;
            }
            self.suspect(view.marked(Mark::Fingerprint(&differ.print(&change.inverse())?))?);
            for card in &same_file {
                for seen in confirmations(card) {
                    if let Some(work) = view.work(&seen.subject)?
                        && shrinks(differ, step, &work)?
                    {
                        self.suspect([card.clone()]);
                    }
                }
            }
        }
        Ok(())
    }
}

/// The observations of the card's deliveries that are done.
fn confirmations(card: &Card) -> impl Iterator<Item = &Observation> {
    let observed = card.deliveries.iter().filter_map(|delivery| delivery.observation.as_ref());
    observed.map(|observed| &observed.seen).filter(|seen| seen.state == State::Done)
}

/// Whether `step` changes the size of each file by the opposite of what `work` did, as a revert
/// does even when the lines around the work have changed.
fn shrinks(differ: &Differ<'_>, step: &TrunkStep, work: &Work) -> Result<bool> {
    for file in &work.files {
        let Some(edit) = step.edit(&file.path) else { return Ok(false) };
        if differ.growth(edit.after, edit.before)? != file.print.growth {
            return Ok(false);
        }
    }
    Ok(work.files.iter().any(|file| file.print.growth != 0))
}

/// Whether `step` puts every file that it touches back as it was before `landing`.
fn restores(project: &Project, step: &TrunkStep, landing: Oid) -> Result<bool> {
    let Some(before) = project.repo.commit(landing)?.parent() else { return Ok(false) };
    for edit in &step.edits {
        if project.repo.entry(before, &edit.path)? != edit.after {
            return Ok(false);
        }
    }
    Ok(true)
}
