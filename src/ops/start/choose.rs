//! Choosing the next card, and keeping it clear of work in progress.

use std::cell::OnceCell;

use super::claim::Claimant;
use crate::error::{Code, Error, Result};
use crate::model::policy::Overlap;
use crate::model::rules::readiness::{self, Obstacle};
use crate::model::rules::rework;
use crate::model::text::some_of;
use crate::model::{Awaits, Card, RepoPath, overlap};
use crate::observe::leases;
use crate::ops::ready;
use crate::ops::verdict::red_run_in;
use crate::project::Project;
use crate::store::{CardSet, Filter, View};

/// How many ready cards `--next` passes over for one that overlaps no work in progress.
const CHOICE: usize = 200;

pub struct Chooser<'a> {
    project: &'a Project,
    view: &'a View<'a>,
    claimant: &'a Claimant<'a>,
    skips: fn(&Card) -> bool,
    /// The cards with a scope whose work has not landed.
    in_progress: OnceCell<Vec<Card>>,
    /// The trunk's files, once an overlap has depended on them. None if they cannot be listed.
    trunk_files: OnceCell<Option<Vec<RepoPath>>>,
}

/// Whether a claimant can take a card that the index lists as ready.
enum Fit {
    Free,
    Overlapping,
    /// The caller skips it, or its claim has run out on the board while its holder still commits.
    Skipped,
    Refused(Error),
}

impl<'a> Chooser<'a> {
    pub fn new(
        project: &'a Project,
        view: &'a View<'a>,
        claimant: &'a Claimant<'a>,
        skips: fn(&Card) -> bool,
    ) -> Self {
        Self {
            project,
            view,
            claimant,
            skips,
            in_progress: OnceCell::new(),
            trunk_files: OnceCell::new(),
        }
    }

    fn fit(&self, card: &Card) -> Result<Fit> {
        Ok(
            if (self.skips)(card)
                || leases::earned_extension(self.project, self.view, card)?.is_some()
            {
                Fit::Skipped
            } else if let Some(refusal) = self.red_trunk(card)? {
                Fit::Refused(refusal)
            } else if let Err(refusal) = self.claimant.check_base(self.view, card) {
                Fit::Refused(refusal)
            } else if self.overlapping(card)?.is_empty() {
                Fit::Free
            } else {
                Fit::Overlapping
            },
        )
    }

    /// The refusal of a card that has failed on a red trunk, while that is still red.
    fn red_trunk(&self, card: &Card) -> Result<Option<Error>> {
        if card.awaits != Some(Awaits::GreenTrunk) {
            return Ok(None);
        }
        let Some(tip) = self.project.target(card.target.as_deref())?.tip else { return Ok(None) };
        Ok(red_run_in(self.project, self.view, tip)?.map(|run| {
            let message = format!(
                "nothing is ready: {} waits while gate {} fails on the trunk",
                card.id,
                run.evidence.name()
            );
            Error::new(Code::NothingReady, message)
                .hint("mend the trunk; `git board start ID` takes a card even so")
        }))
    }

    /// A card that was sent back to this worktree, which need not wait for the lease to run out.
    pub fn own_rework(&self, filter: &Filter) -> Result<Option<Card>> {
        for card in self.project.claimed(self.view)? {
            if rework::is_sent_back(&card) && filter.admits(&card) && !(self.skips)(&card) {
                let readiness = readiness::of(&card, self.view.neighbours(&card)?);
                let obstacles = readiness.obstacles_at(self.project.now);
                if obstacles.iter().all(|it| matches!(it, Obstacle::Claimed(_)))
                    && self.check_overlap(&card).is_ok()
                {
                    return Ok(Some(card));
                }
            }
        }
        Ok(None)
    }

    /// A free card of the best priority, by lot among the first `among`. Clones that all took the
    /// first would lose to each other again and again.
    pub fn draw(&self, filter: &Filter, among: usize, lot: usize) -> Result<Option<Card>> {
        let mut cards = self.view.ready_stored(filter, 0..among, self.project.now)?;
        cards.truncate(cards.partition_point(|card| rework::turn(card) == rework::turn(&cards[0])));
        let first = lot % cards.len().max(1);
        cards.rotate_left(first);
        for card in cards {
            if let Fit::Free = self.fit(&card)? {
                return Ok(Some(card));
            }
        }
        Ok(None)
    }

    /// The first ready card that overlaps nothing, or else the first that the claimant can take.
    pub fn next(&self, filter: &Filter) -> Result<Card> {
        let mut first_overlapping = None;
        let mut first_refusal = None;
        let mut seen = 0;
        while first_overlapping.is_none() || seen < CHOICE {
            // The first card usually fits, so the batches begin small.
            let batch =
                self.view.ready_stored(filter, seen..seen + seen.clamp(1, 64), self.project.now)?;
            if batch.is_empty() {
                break;
            }
            seen += batch.len();
            for card in batch {
                match self.fit(&card)? {
                    Fit::Free => return Ok(card),
                    Fit::Overlapping => _ = first_overlapping.get_or_insert(card),
                    Fit::Refused(refusal) => _ = first_refusal.get_or_insert(refusal),
                    Fit::Skipped => {}
                }
            }
        }
        match (first_overlapping, first_refusal) {
            (Some(card), _) => match self.check_overlap(&card) {
                Err(error) if error.code == Code::Overlap => Err(Error {
                    code: Code::NothingReady,
                    message: format!("nothing is ready: {error}"),
                    ..error
                }),
                other => other.map(|_| card),
            },
            (None, Some(refusal)) => Err(refusal),
            (None, None) => Err(ready::nothing_ready(self.project, self.view, filter)?),
        }
    }

    /// The warning for a card that overlaps work in progress, or the refusal where policy says so.
    pub fn check_overlap(&self, card: &Card) -> Result<Option<Error>> {
        let others = self.overlapping(card)?;
        if others.is_empty() {
            return Ok(None);
        }
        let others = some_of(
            others.iter().map(|other| format!("{} ({})", other.id, other.state_in_words())),
        );
        let overlap = Error::new(
            Code::Overlap,
            format!("the scope of {} overlaps that of {others}", card.id),
        );
        match self.project.policy()?.start.overlap {
            Overlap::Warn => Ok(Some(overlap)),
            Overlap::Refuse => Err(overlap
                .hint("policy refuses overlapping work: wait until that lands, or narrow a scope")),
        }
    }

    /// The cards in progress whose scopes overlap this one's.
    fn overlapping(&self, card: &Card) -> Result<Vec<&Card>> {
        if card.scope.is_empty() {
            return Ok(Vec::new());
        }
        if self.in_progress.get().is_none() {
            let mut busy = self.view.cards_in(CardSet::InProgressWithScope)?;
            busy.retain(|other| !other.has_lapsed(self.project.now));
            self.in_progress.get_or_init(|| busy);
        }
        let others =
            self.in_progress.get().into_iter().flatten().filter(|other| other.id != card.id);
        let files = || self.trunk_files.get_or_init(|| self.list_trunk().ok()).as_deref();
        Ok(others.filter(|other| overlap::overlap(&card.scope, &other.scope, files)).collect())
    }

    fn list_trunk(&self) -> Result<Vec<RepoPath>> {
        let Some(tip) = self.project.trunk_tip()? else { return Ok(Vec::new()) };
        Ok(self.project.repo.diff(None, tip)?.into_iter().map(|file| file.path).collect())
    }
}
