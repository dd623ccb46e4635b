//! Which work a card's diff shows, and the commits from which this clone can read it.

use std::collections::HashSet;
use std::time::Duration;

use crate::attribution::WorkFinder;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Edit, Network, Oid, oid};
use crate::landing::{Describer, Differ};
use crate::model::text::count;
use crate::model::{Action, Card, EventId, Fingerprint, RepoPath, Review, State, Work, WorkFile};
use crate::ops::{Board, WarnOnError, sync};
use crate::store::Record;

/// A piece of work as this clone has it.
pub struct Change {
    pub base: Option<Oid>,
    pub head: Oid,
    /// What differs between those two, less the files that only other work has changed.
    pub edits: Vec<Edit>,
    pub print: Fingerprint,
}

/// What is known of one card's work.
pub struct Sources<'a> {
    pub board: &'a Board,
    pub differ: &'a Differ<'a>,
    pub card: &'a Card,
    /// The card's events, newest first.
    pub history: &'a [Record],
}

impl Sources<'_> {
    /// The work of a delivery, by default the card's present one, and that delivery's number.
    pub fn work(&self, asked: Option<usize>) -> Result<(Work, usize)> {
        let card = self.card;
        let delivered = card.deliveries.len();
        let present = card.deliveries.iter().position(|it| Some(it) == card.delivery());
        let number = asked.or(present.map(|index| index + 1));
        if let Some(number) = number {
            let delivery = number.checked_sub(1).and_then(|index| card.deliveries.get(index));
            let subject = delivery.and_then(|delivery| delivery.subject());
            let event = self.history.iter().find(|record| Some(&record.event.id) == subject);
            if let Some(work) = event.and_then(|record| record.event.action.work()) {
                return Ok((work.clone(), number));
            }
            if number != delivered + 1 || card.last_delivery().is_some() {
                let has = count(delivered, "submission");
                let message = format!("{} has no delivery {number}: it has {has}", card.id);
                return Err(Error::new(Code::InvalidInput, message)
                    .hint(format!("`git board show {}` lists them", card.id)));
            }
        }
        if let Some(work) = self.unsubmitted()? {
            return Ok((work, delivered + 1));
        }
        if asked.is_none() && delivered > 0 {
            return self.work(Some(delivered));
        }
        let state = card.clone().at(self.board.now()).state_in_words();
        Err(Error::new(Code::NoWork, format!("{} has no commits: it is {state}", card.id))
            .hint("`git diff` shows what is not committed yet"))
    }

    /// The commits of a claim, or of the last one, or the commit that the card was closed with.
    fn unsubmitted(&self) -> Result<Option<Work>> {
        let Self { board, card, .. } = self;
        if card.state == State::Started {
            match board.store.read(|view| WorkFinder::new(&board.project, view).work(card)) {
                Ok(work) => return Ok(Some(work)),
                Err(error) if matches!(error.code, Code::NoWork | Code::CannotTell) => {}
                Err(error) if card.progress().is_none() => return Err(error),
                Err(_) => {}
            }
        }
        let applied = || self.history.iter().filter(|record| record.applied);
        if let Some(closing) = applied().find(|record| record.event.id == card.stamp)
            && let Action::Close { commit: Some(commit), .. } = &closing.event.action
        {
            return Describer::new(&board.project.repo, self.differ).commit(oid(commit));
        }
        let last = applied().find(|record| record.event.action.work().is_some());
        let is_delivered = |record: &&Record| {
            card.deliveries.iter().any(|it| it.is_described_by(&record.event.id))
        };
        Ok(last.filter(|last| !is_delivered(last)).and_then(|it| it.event.action.work()).cloned())
    }

    /// The change that a review was of.
    pub fn reviewed(&self, review: &Review) -> Result<Change> {
        let works = self.history.iter().filter_map(|record| record.event.action.work());
        for work in works.filter(|work| work.print == review.print) {
            if let Some(change) = none_if_unknown(self.own_commits(work))? {
                return Ok(change);
            }
        }
        let message = format!("the reviewed head, {}, is not in this clone", review.head.short());
        Err(Error::new(Code::CannotTell, message)
            .hint(format!("`git board diff {}` shows the whole change", self.card.id)))
    }

    /// Reads the work from its own commits. After a squash those may be gone, and it is read from
    /// the trunk.
    pub fn change(&self, work: &Work, patience: Option<Duration>) -> Result<Change> {
        let board = self.board;
        if let Some(change) = none_if_unknown(self.own_commits(work))? {
            return Ok(change);
        }
        if let Some(change) = none_if_unknown(self.as_landed(work))?.flatten() {
            return Ok(change);
        }
        if !board.is_offline() {
            let network = || patience.map_or(Network::Attended, Network::within);
            sync::fetch_work(board, work.branch.as_deref(), &work.head, network)
                .warn_on_error(board);
        }
        none_if_unknown(self.own_commits(work))?.ok_or_else(|| {
            let head = work.head.short();
            let message = format!("the work of {}, at {head}, is not in this clone", self.card.id);
            Error::new(Code::CannotTell, message).hint("`git fetch` brings it once it is pushed")
        })
    }

    fn own_commits(&self, work: &Work) -> Result<Change> {
        let repo = &self.board.project.repo;
        let base = work.base.as_ref().map(oid);
        let head = oid(&work.head);
        let mut edits = repo.diff(base, head)?;
        if work.mixed {
            let mut own = listed_paths(work);
            if own.is_empty() {
                for commit in &work.commits {
                    let commit = repo.commit(oid(&commit.sha))?;
                    let edits = repo.diff(commit.parent(), commit.id)?;
                    own.extend(edits.iter().map(|edit| edit.path.as_stored()));
                }
            }
            edits.retain(|edit| own.contains(&edit.path.as_stored()));
        }
        Ok(Change { base, head, edits, print: work.print })
    }

    /// The work's landing. A rebase spreads it over several trunk commits, and a squash may hold
    /// other cards' work too, so this looks for the stretch and the files that have its fingerprint.
    /// Where none has, it gives all that the landing commit changed.
    fn as_landed(&self, work: &Work) -> Result<Option<Change>> {
        let Some(head) = self.landing_of(work) else { return Ok(None) };
        let repo = &self.board.project.repo;
        let own = listed_paths(work);
        let change = |base, only_own: bool| {
            let mut edits = repo.diff(base, head)?;
            edits.retain(|edit| !only_own || own.contains(&edit.path.as_stored()));
            let print = self.differ.print_all(self.differ.changes(&edits)?.into_iter())?;
            Ok(Change { base, head, edits, print })
        };
        let mut oldest = Some(head);
        for _ in 0..work.commits.len().max(1) {
            let Some(commit) = oldest else { break };
            oldest = repo.commit(commit)?.parent();
            let candidate: Change = change(oldest, !own.is_empty())?;
            if candidate.print == work.print {
                return Ok(Some(candidate));
            }
        }
        change(repo.commit(head)?.parent(), false).map(Some)
    }

    /// The trunk commit with which the work was last seen to land.
    fn landing_of(&self, work: &Work) -> Option<Oid> {
        let applied = || self.history.iter().filter(|it| it.applied).map(|it| &it.event);
        let is_of_work = |subject: &EventId| {
            applied().any(|it| it.id == *subject && it.action.work() == Some(work))
        };
        applied().find_map(|event| match &event.action {
            Action::Observe(seen) if seen.state != State::Reverted && is_of_work(&seen.subject) => {
                Some(oid(&seen.commit))
            }
            _ => None,
        })
    }
}

/// Empty if the work has too many files to list.
fn listed_paths(work: &Work) -> HashSet<RepoPath> {
    work.files.iter().flat_map(WorkFile::paths).cloned().collect()
}
