//! What has happened to the trunk since the last audit, and which finished cards it may concern.

use std::collections::{BTreeMap, HashSet};

use super::{Audit, Cursor};
use crate::error::{Result, known};
use crate::git::{Oid, Range, oid, sha};
use crate::landing::{Differ, TrunkStep};
use crate::model::{Card, CardId, Sha, State, Time, Work};
use crate::store::{Filter, Mark, View};

#[derive(Default)]
pub struct News {
    /// False when the last audit's findings cannot be carried forward.
    pub is_complete: bool,
    pub gained: Range,
    /// The commits that this clone saw on the trunk, and that it no longer has.
    pub lost: Range,
    /// The paths that the gained commits touch.
    pub paths: HashSet<crate::model::RepoPath>,
    /// Confirmed cards that a gained commit may have reverted, or whose landing was lost.
    pub suspects: BTreeMap<CardId, Card>,
}

impl News {
    pub fn since(
        audit: &Audit<'_>,
        view: &View<'_>,
        last: Option<&Cursor>,
        now: &Cursor,
    ) -> Result<Self> {
        let (repo, tip) = (audit.repo, oid(&now.tip));
        let last = last.filter(|last| last.trunk == now.trunk);
        if last == Some(now) {
            return Ok(Self { is_complete: true, ..Self::default() });
        }
        // A first audit takes over from whoever confirmed a card last.
        let done = Filter { states: vec![State::Done], ..Filter::default() };
        let newest_done = view
            .list::<Card>(&done, Some(1), Time(0))?
            .cards
            .pop()
            .and_then(|card| card.observation);
        let is_idle = newest_done.is_none()
            && view.counts(Time(0))?.iter().all(|&(state, n)| n == 0 || !state.is_in_hand());
        let from: Option<Sha> =
            last.map(|last| last.tip.clone()).or(newest_done.map(|observed| observed.seen.trunk));
        let Some(from) = from.map(|from| oid(&from)).filter(|_| !is_idle) else {
            return Ok(Self::default());
        };
        let Some(gained) = known(repo.range(&[tip], &[from]))? else { return Ok(Self::default()) };

        let mut news =
            Self { is_complete: last.is_some_and(|last| last.cuts == now.cuts), ..Self::default() };
        // A shallow fetch makes the old tip look lost, by cutting the new one off from it.
        if gained.commits.iter().any(|commit| commit.cut) {
            news.is_complete = false;
        } else if last.is_some() {
            news.lost = repo.range(&[from], &[tip])?;
        }
        for commit in news.lost.commits.clone() {
            news.is_complete = false;
            news.suspect(view.marked(Mark::Landing(&sha(commit.id)))?);
        }
        // A merge into somebody's stale branch puts the old trunk on its side, and can drop it there.
        let mut line = Some(tip);
        while let Some(at) = line.and_then(|commit| gained.position(commit)) {
            line = gained.commits[at].parent();
        }
        if let Some(fork) = line.filter(|&fork| fork != from && news.lost.commits.is_empty()) {
            for commit in repo.range(&[from], &[fork])?.commits {
                news.suspect(view.marked(Mark::Landing(&sha(commit.id)))?);
            }
        }
        // Nothing that happened beyond a cut has been looked at.
        if now.cuts.is_empty() && last.is_some_and(|last| !last.cuts.is_empty()) {
            news.suspect(view.in_states(&[State::Done])?);
        }
        let pairs: Vec<_> =
            gained.commits.iter().filter(|c| !c.cut).map(|c| (c.parent(), c.id)).collect();
        let steps = known(TrunkStep::all(repo, &pairs, audit.progress))?;
        news.is_complete &= steps.is_some();
        let differ = Differ::new(repo);
        for step in steps.iter().flatten() {
            news.paths.extend(step.edits.iter().map(|edit| edit.path.as_stored()));
            for named in step.claims_to_revert(repo)?.into_iter().map(sha) {
                news.suspect(view.marked(Mark::Landing(&named))?);
                news.suspect(view.marked(Mark::Submitted(&named))?);
            }
            known(news.suspect_by_content(audit, view, &differ, step))?;
        }
        Ok(Self { gained, ..news })
    }

    fn suspect(&mut self, cards: impl IntoIterator<Item = Card>) {
        let confirmed = cards.into_iter().filter(|card| card.state == State::Done);
        self.suspects.extend(confirmed.map(|card| (card.id.clone(), card)));
    }

    fn suspect_by_content(
        &mut self,
        audit: &Audit<'_>,
        view: &View<'_>,
        differ: &Differ<'_>,
        step: &TrunkStep,
    ) -> Result<()> {
        let same_paths = view.marked(Mark::Shape(step.shape()))?;
        if !same_paths.is_empty() {
            match known(step.inverse(differ))? {
                Some(inverse) => self.suspect(view.marked(Mark::Fingerprint(&inverse))?),
                None => self.suspect(same_paths.iter().cloned()),
            }
        }
        for card in same_paths {
            let landing = card.observation.as_ref().map(|observed| oid(&observed.seen.commit));
            if let Some(landing) = landing
                && known(restores(audit, step, landing))? == Some(true)
            {
                self.suspect([card]);
            }
        }
        for change in step.changes(differ)? {
            let same_file = view.marked(Mark::Shape(change.shape()))?;
            if same_file.is_empty() {
                continue;
            }
            self.suspect(view.marked(Mark::Fingerprint(&differ.print(&change.inverse())?))?);
            for card in same_file.into_iter().filter(|card| card.state == State::Done) {
                let work = card.subject().map(|subject| view.work(subject)).transpose()?.flatten();
                if work.map(|work| shrinks(differ, step, &work)).transpose()? == Some(true) {
                    self.suspect([card]);
                }
            }
        }
        Ok(())
    }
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
fn restores(audit: &Audit<'_>, step: &TrunkStep, landing: Oid) -> Result<bool> {
    let Some(before) = audit.repo.commit(landing)?.parent() else { return Ok(false) };
    for edit in &step.edits {
        if audit.repo.entry(before, &edit.path)? != edit.after {
            return Ok(false);
        }
    }
    Ok(true)
}
