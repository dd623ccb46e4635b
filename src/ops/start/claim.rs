//! What a claim requires, and choosing the next card.

use std::cell::OnceCell;

use crate::audit::{Trunk, trunk};
use crate::error::{Code, Error, Result, known};
use crate::git::{Head, oid, sha};
use crate::model::policy::Overlap;
use crate::model::text::some_of;
use crate::model::{Action, Card, RepoPath, Seconds, Start, State, overlap};
use crate::ops::state::{record_attempt, wrong_state};
use crate::ops::worktree::Seat;
use crate::ops::{Board, lease, plan, ready};
use crate::store::{Filter, Transaction, View};

/// How many ready cards `--next` passes over for one that overlaps no work in progress.
const CHOICE: usize = 200;

pub struct Claimant<'a> {
    board: &'a Board,
    trunk: Option<&'a Trunk>,
    /// The worktree that will be made for the claim; without one it is this worktree's.
    seat: Option<&'a Seat>,
    head: Head,
    lease: Seconds,
    /// The trunk's files, once an overlap has depended on them. `None` if they cannot be listed.
    tracked: OnceCell<Option<Vec<RepoPath>>>,
}

/// Claims a card for this worktree.
pub fn claim(
    board: &Board,
    transaction: &mut Transaction<'_, '_>,
    trunk: Option<&Trunk>,
    card: &Card,
    lease: Seconds,
) -> Result<Card> {
    Claimant::new(board, trunk, None, lease)?.claim(transaction, card)
}

impl<'a> Claimant<'a> {
    pub fn new(
        board: &'a Board,
        trunk: Option<&'a Trunk>,
        seat: Option<&'a Seat>,
        lease: Seconds,
    ) -> Result<Self> {
        let head = match seat {
            Some(_) => Head { branch: None, commit: trunk.and_then(|trunk| trunk.tip) },
            None => board.repo.head()?,
        };
        Ok(Self { board, trunk, seat, head, lease, tracked: OnceCell::new() })
    }

    /// A card of the best priority, by lot among the first `among`, if this claimant can take it
    /// without overlap. Clones that all took the first would lose to each other again and again.
    pub fn draw(
        &self,
        view: &View<'_>,
        filter: &Filter,
        among: usize,
        lot: usize,
    ) -> Result<Option<Card>> {
        let mut cards = view.ready_stored(filter, 0..among, self.board.now)?;
        cards.truncate(cards.partition_point(|card| card.priority == cards[0].priority));
        let others = self.in_progress(view)?;
        let start = lot % cards.len().max(1);
        cards.rotate_left(start);
        for card in cards {
            if !others.iter().any(|other| self.overlaps(&card, other))
                && lease::earned(self.board, view, self.trunk, &card)?.is_none()
                && self.check_base(view, &card).is_ok()
            {
                return Ok(Some(card));
            }
        }
        Ok(None)
    }

    /// The first ready card that this claimant can take without overlap, or else the first that it can take.
    pub fn next(&self, view: &View<'_>, filter: &Filter) -> Result<Card> {
        let (mut overlapping, mut refusal, mut seen) = (None, None, 0);
        let in_progress = OnceCell::new();
        while overlapping.is_none() || seen < CHOICE {
            let batch =
                view.ready_stored(filter, seen..seen + seen.clamp(1, 64), self.board.now)?;
            if batch.is_empty() {
                break;
            }
            seen += batch.len();
            for card in batch {
                if lease::earned(self.board, view, self.trunk, &card)?.is_some() {
                    continue;
                }
                if let Err(error) = self.check_base(view, &card) {
                    refusal.get_or_insert(error);
                } else if card.scope.is_empty() {
                    return Ok(card);
                } else {
                    let others = in_progress
                        .get_or_init(|| self.in_progress(view))
                        .as_ref()
                        .map_err(Clone::clone)?;
                    if !others.iter().any(|other| self.overlaps(&card, other)) {
                        return Ok(card);
                    }
                    overlapping.get_or_insert(card);
                }
            }
        }
        match (overlapping, refusal) {
            (Some(card), _) => match self.overlap(view, &card) {
                Err(error) if error.code == Code::Overlap => Err(Error {
                    code: Code::NothingReady,
                    message: format!("nothing is ready: {error}"),
                    ..error
                }),
                other => other.map(|_| card),
            },
            (None, Some(refusal)) => Err(refusal),
            (None, None) => Err(ready::nothing_ready(self.board, view, filter)?),
        }
    }

    /// The cards with a scope whose work has not landed.
    fn in_progress(&self, view: &View<'_>) -> Result<Vec<Card>> {
        let mut cards = view.linked("busy", "")?;
        cards.retain(|card| card.expires().is_none_or(|end| end > self.board.now));
        Ok(cards)
    }

    fn overlaps(&self, card: &Card, other: &Card) -> bool {
        let tracked = || self.tracked.get_or_init(|| self.list_trunk()).as_deref();
        card.id != other.id && overlap::overlap(&card.scope, &other.scope, tracked)
    }

    fn list_trunk(&self) -> Option<Vec<RepoPath>> {
        let Some(tip) = self.trunk.and_then(|trunk| trunk.tip) else { return Some(Vec::new()) };
        let files = self.board.repo.diff(None, tip).ok()?;
        Some(files.into_iter().map(|file| file.path).collect())
    }

    /// The warning for a card that overlaps work in progress, or the refusal where policy says so.
    pub fn overlap(&self, view: &View<'_>, card: &Card) -> Result<Option<Error>> {
        let others = if card.scope.is_empty() { Vec::new() } else { self.in_progress(view)? };
        let others: Vec<_> = others.iter().filter(|other| self.overlaps(card, other)).collect();
        if others.is_empty() {
            return Ok(None);
        }
        let others =
            some_of(others.iter().map(|other| format!("{} ({})", other.id, other.standing())));
        let overlap = Error::new(
            Code::Overlap,
            format!("the scope of {} overlaps that of {others}", card.id),
        );
        match trunk::policy(&self.board.repo, self.trunk)?.start.overlap {
            Overlap::Warn => Ok(Some(overlap)),
            Overlap::Refuse => Err(overlap
                .hint("policy refuses overlapping work: wait until that lands, or narrow a scope")),
        }
    }

    /// Refuses a base that lacks the landed work of the card's blockers.
    fn check_base(&self, view: &View<'_>, card: &Card) -> Result<()> {
        for blocker in card.after.iter().filter_map(|id| view.card(id).transpose()) {
            let blocker = blocker?;
            if !self.has_work_of(&blocker)? {
                let message = format!(
                    "{} builds on {}, whose work is not in this checkout",
                    card.id, blocker.id
                );
                return Err(Error::new(Code::StaleBase, message).hint(
                    "`git board align` moves up to the trunk; `git board start --worktree` begins there",
                ));
            }
        }
        Ok(())
    }

    fn has_work_of(&self, blocker: &Card) -> Result<bool> {
        let (repo, head) = (&self.board.repo, self.head.commit);
        let tip = self.trunk.and_then(|trunk| trunk.tip);
        let Some(observed) = &blocker.observation else {
            // The tick that closed a planned card came with its work.
            let is_ticked = |commit| plan::is_ticked(self.board, blocker, commit);
            return Ok(head == tip || is_ticked(head)? || !is_ticked(tip)?);
        };
        let landing = oid(&observed.seen.commit);
        let has = head.map(|head| known(repo.reaches(head, landing))).transpose()?.flatten();
        // A shallow clone cannot see an old landing, but the trunk's tip has it by definition.
        Ok(has == Some(true) || head.is_some() && head == tip && !repo.cuts()?.is_empty())
    }

    pub fn claim(&self, transaction: &mut Transaction<'_, '_>, card: &Card) -> Result<Card> {
        let (board, view) = (self.board, transaction.view()?);
        let branch = self
            .seat
            .map(|seat| seat.branch(board, card))
            .transpose()?
            .or(self.head.branch.clone());
        let is_own = self.seat.is_none() && board.holds(card) && card.owner == Some(board.actor());
        match (card.clone().at(board.now).state, &card.claim) {
            (_, Some(claim)) if is_own && card.state == State::Started => {
                // Starting again is harmless. It moves the card to this branch only while it has no work.
                let has_work = self.trunk.is_some_and(|trunk| {
                    board.with_audit(trunk, |audit| audit.finder(&view).work(card).is_ok())
                });
                if has_work || claim.branch == branch && claim.lease == self.lease {
                    return transaction
                        .push(&card.id, Action::Renew { claim: claim.id.clone(), seen: None });
                }
            }
            (State::Started, _) => return Err(board.taken(card)),
            (State::Open, _) if lease::earned(board, &view, self.trunk, card)?.is_some() => {
                return Err(Error {
                    message: format!(
                        "{} is {}, who is still committing to it",
                        card.id,
                        card.standing()
                    ),
                    ..board.taken(card)
                });
            }
            (State::Open | State::Held | State::Reverted, _) => {}
            _ => return Err(wrong_state(card)),
        }
        let blockers = view.blockers(card)?;
        if !blockers.is_empty() {
            let waits = some_of(
                blockers.iter().map(|blocker| format!("{} ({})", blocker.id, blocker.state)),
            );
            return Err(Error::new(Code::Blocked, format!("{} waits for {waits}", card.id)).hint(
                format!(
                    "finish that first, or `git board edit {} --remove-after {}`",
                    card.id, blockers[0].id
                ),
            ));
        }
        self.check_base(&view, card)?;
        let card = record_attempt(board, transaction, self.trunk, card)?;
        let life = card
            .claim
            .as_ref()
            .filter(|_| card.state == State::Started)
            .map(|claim| claim.life.clone());
        let start = Start {
            over: card.stamp.clone(),
            life,
            lease: self.lease,
            branch,
            trunk: self.trunk.and_then(|trunk| trunk.tip).map(sha),
        };
        let card = transaction.push(&card.id, Action::Start(start))?;
        if self.seat.is_none() {
            board.begin_work(&board.repo, &card, self.trunk)?;
        }
        Ok(card)
    }
}
