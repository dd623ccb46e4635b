//! What has happened to the trunk since the last audit, and which finished cards it may concern.

use std::collections::{BTreeMap, HashSet};

use super::landing::{Differ, Step};
use super::{Audit, Cursor};
use crate::error::{Result, known};
use crate::git::{Oid, Range, oid, sha};
use crate::model::{Card, CardId, Sha, State, Time};
use crate::store::{Filter, Mark, View};

#[derive(Default)]
pub struct News {
    /// False when the last audit's findings cannot be carried forward.
    pub is_complete: bool,
    pub gained: Range,
    /// The commits that this clone saw on the trunk, and that it no longer has.
    pub lost: Range,
    /// The paths that the gained commits touch.
    pub paths: HashSet<String>,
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
        let newest_done =
            view.list(&done, Some(1), Time(0))?.cards.pop().and_then(|card| card.observation);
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
        let pairs: Vec<_> =
            gained.commits.iter().filter(|c| !c.cut).map(|c| (c.parent(), c.id)).collect();
        let steps = known(Step::all(repo, &pairs, audit.progress))?;
        news.is_complete &= steps.is_some();
        let differ = Differ::new(repo);
        for step in steps.iter().flatten() {
            news.paths.extend(
                step.edits.iter().map(|edit| String::from_utf8_lossy(&edit.path).into_owned()),
            );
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
        step: &Step,
    ) -> Result<()> {
        let same_paths = view.marked(Mark::Shape(step.shape()))?;
        if !same_paths.is_empty() {
            self.suspect(view.marked(Mark::Print(&step.inverse(differ)?))?);
        }
        for card in same_paths {
            let Some(landing) =
                card.observation.as_ref().map(|observed| oid(&observed.seen.commit))
            else {
                continue;
            };
            if known(restores(audit, step, landing))? == Some(true) {
                self.suspect([card]);
            }
        }
        for change in step.changes(differ)? {
            if view.has_mark(Mark::Shape(change.shape()))? {
                self.suspect(view.marked(Mark::Print(&differ.print(&change.inverse())?))?);
            }
        }
        Ok(())
    }
}

/// Whether `step` puts every file that it touches back as it was before `landing`.
fn restores(audit: &Audit<'_>, step: &Step, landing: Oid) -> Result<bool> {
    let Some(before) = audit.repo.commit(landing)?.parent() else { return Ok(false) };
    for edit in &step.edits {
        if audit.repo.entry(before, &edit.path)? != edit.after {
            return Ok(false);
        }
    }
    Ok(true)
}
