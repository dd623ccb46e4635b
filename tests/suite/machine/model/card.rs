//! What the model remembers of a card.

use std::collections::BTreeSet;

use super::{Prediction, specified_if};
use crate::machine::commands::{Policy, Worker};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Open,
    Started,
    Submitted,
    Done,
    Landed,
    Reverted,
    Closed,
    Held,
    Dropped,
}

impl State {
    pub const ALL: [Self; 9] = [
        Self::Open,
        Self::Started,
        Self::Submitted,
        Self::Done,
        Self::Landed,
        Self::Reverted,
        Self::Closed,
        Self::Held,
        Self::Dropped,
    ];

    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Closed | Self::Dropped)
    }
}

/// The files that some work adds, each named by the step that wrote it. No two steps write the same
/// file, so equal sets mean equal fingerprints, and nothing ever conflicts.
pub type Change = BTreeSet<usize>;

#[derive(Clone)]
pub struct Card {
    /// The stored state. It stays `Started` when the claim lapses; see [`Self::shown`].
    pub state: State,
    pub after: Option<usize>,
    pub claim: Option<Claim>,
    /// The work of the latest claim. It stays when that claim ends, as its branch does.
    pub work: Option<Work>,
    /// Every review that was ever given, oldest first.
    pub reviews: Vec<Review>,
    pub failed_tries: u32,
    /// Whether an earlier claim left commits, from which `start --next` would go on.
    pub had_commits: bool,
}

#[derive(Clone, Copy)]
pub struct Claim {
    pub worker: Worker,
    pub has_lapsed: bool,
}

#[derive(Clone)]
pub struct Work {
    pub worker: Worker,
    /// The step that made the branch.
    pub branch: usize,
    /// The step that last moved the branch.
    pub head: usize,
    pub change: Change,
    pub submission: Option<Submission>,
    pub landing: Option<Landing>,
    /// The policy at each commit that could be called the place where the work began: the trunk at
    /// `start`, the branch's base, and the base of each rebase.
    pub starting_policies: BTreeSet<Policy>,
    /// The actors of the earlier attempts that this work continues.
    pub earlier_actors: BTreeSet<&'static str>,
    /// Whether a commit has been amended or rebased since the branch was made.
    pub was_rewritten: bool,
    /// Whether `drop` ended its claim. The book does not promise to watch such work.
    pub was_dropped: bool,
}

#[derive(Clone)]
pub struct Submission {
    pub actor: &'static str,
    pub change: Change,
    pub head: usize,
    /// Whether the change is still the one that `done` ran the gate on.
    pub is_proven: bool,
}

#[derive(Clone, Copy)]
pub struct Landing {
    pub hour: u32,
    /// The trunk's policy just before the work landed.
    pub policy: Policy,
    pub is_undone: bool,
    /// Commits from after the submission landed too, and no check has seen them.
    pub has_unchecked_commits: bool,
}

#[derive(Clone)]
pub struct Review {
    pub actor: &'static str,
    pub passed: bool,
    pub change: Change,
    /// The branch and head that were reviewed. These decide nothing: they only show which rule
    /// is in use.
    pub branch: usize,
    pub head: usize,
}

impl Card {
    pub fn new(after: Option<usize>) -> Self {
        Self {
            state: State::Open,
            after,
            claim: None,
            work: None,
            reviews: Vec::new(),
            failed_tries: 0,
            had_commits: false,
        }
    }

    /// The state and the owner that a reader is shown.
    pub fn shown(&self) -> (State, Option<&'static str>) {
        if self.has_lapsed() {
            return (State::Open, None);
        }
        (self.state, self.holder().map(|worker| worker.actor))
    }

    pub fn has_lapsed(&self) -> bool {
        self.state == State::Started && self.claim.is_some_and(|claim| claim.has_lapsed)
    }

    /// Whose claim is stored, even if it has lapsed.
    pub fn holder(&self) -> Option<Worker> {
        self.claim.map(|claim| claim.worker)
    }

    pub fn is_claimed_in(&self, worktree: usize) -> bool {
        self.holder().is_some_and(|holder| holder.worktree == worktree)
    }

    /// Whether a worker may act as the card's holder.
    ///
    /// The book has two answers for another actor in the holder's worktree: a claim belongs to "an
    /// actor and a worktree together", but only "another worktree" needs `--force`.
    pub fn is_held_by(&self, worker: Worker) -> Prediction<bool> {
        let is_here = self.is_claimed_in(worker.worktree);
        specified_if(!is_here || self.holder() == Some(worker))?;
        Ok(is_here)
    }

    pub fn submission(&self) -> Option<&Submission> {
        self.work.as_ref()?.submission.as_ref()
    }

    pub fn has_failed_review(&self) -> bool {
        self.reviews.iter().any(|review| !review.passed)
    }

    pub fn has_commits(&self) -> bool {
        self.work.as_ref().is_some_and(|work| !work.change.is_empty())
    }

    /// Whether the card was submitted or has a commit that it did not take over from an earlier attempt.
    pub fn has_own_work(&self) -> bool {
        let is_new = |work: &Work| work.change.iter().any(|&file| file > work.branch);
        self.submission().is_some() || self.work.as_ref().is_some_and(is_new)
    }

    /// Ends the claim and the submission.
    pub fn vacate(&mut self, state: State) {
        self.state = state;
        self.claim = None;
        if let Some(work) = &mut self.work {
            work.submission = None;
            work.was_dropped |= state == State::Dropped;
        }
    }
}

impl Work {
    /// The submission, unless the branch has gained a commit since.
    pub fn current_submission(&self) -> Option<&Submission> {
        self.submission.as_ref().filter(|submission| submission.change == self.change)
    }

    pub fn submit(&mut self, actor: &'static str) {
        let change = self.change.clone();
        self.submission = Some(Submission { actor, change, head: self.head, is_proven: true });
    }
}
