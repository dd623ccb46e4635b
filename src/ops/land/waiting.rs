//! Waiting until the queue is worth serving again.

use std::time::{Duration, Instant};

use super::Options;
use super::refresh::refresh;
use crate::error::{Code, Error, Result};
use crate::git::Oid;
use crate::model::{Card, CardId, State, Submission};
use crate::ops::{Board, WarnOnError};

/// How often to look at this clone, and how often to ask the remote.
const LOOK: Duration = Duration::from_millis(250);
const FETCH: Duration = Duration::from_secs(15);
/// After this, whatever stood in the way is tried again. A trunk can be red for a passing reason.
const RETRY: Duration = Duration::from_secs(300);

/// Whether the queue may get past this failure with nothing but time, or somebody else's work.
pub fn is_worth_retrying(error: &Error) -> bool {
    matches!(error.code, Code::Remote | Code::Busy | Code::Policy | Code::Setup)
}

/// The parts of a submitted card that decide whether it can land.
#[derive(Debug, PartialEq)]
pub(super) struct WatchedCard {
    id: CardId,
    submission: Option<Submission>,
    reviews: Vec<crate::model::Review>,
    blockers: usize,
    criteria: Vec<String>,
    /// The tip of the branch that it is for.
    tip: Option<Oid>,
}

/// What the queue last saw.
#[derive(Debug, Default)]
pub struct Watch {
    pub(super) cards: Vec<WatchedCard>,
    /// The remote failed or was busy, some card's commits have not been pushed, or one waits for the
    /// forge. No event will say when that is over.
    pub(super) awaits_remote: bool,
}

impl Watch {
    pub(super) fn of(board: &Board) -> Result<Self> {
        let cards = board.store.read(|view| {
            let watched = |card: Card| {
                Ok(WatchedCard {
                    submission: card.submission().cloned(),
                    blockers: view.blockers(&card)?.len(),
                    tip: board.project.target(card.present_target())?.tip,
                    id: card.id,
                    reviews: card.reviews,
                    criteria: card.criteria,
                })
            };
            view.in_states(&[State::Submitted])?.into_iter().map(watched).collect()
        })?;
        Ok(Self { cards, awaits_remote: false })
    }

    /// Waits until another try could end differently. Returns false if `deadline` came first.
    pub fn wait(
        &self,
        board: &mut Board,
        deadline: Option<Instant>,
        options: Options<'_>,
    ) -> Result<bool> {
        let began = Instant::now();
        let mut fetched = began;
        let mut tips = None;
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if fetched.elapsed() >= crate::env::forge_seconds(FETCH.as_secs()).min(FETCH) {
                let has_answered = refresh(board).warn_on_error(board).is_some();
                board.take_notices().into_iter().for_each(options.tell);
                fetched = Instant::now();
                let is_overdue = began.elapsed() >= RETRY && !self.cards.is_empty();
                if has_answered && (self.awaits_remote || is_overdue) {
                    return Ok(true);
                }
            }
            let trunk = board.project.require_trunk()?.ref_name();
            let latest = Some((board.store.tip()?, board.project.repo.read_ref(&trunk)?));
            if std::mem::replace(&mut tips, latest) != latest {
                board.store.refresh()?;
                board.reload()?;
                if Self::of(board)?.cards != self.cards {
                    return Ok(true);
                }
            }
            std::thread::sleep(LOOK);
        }
        Ok(false)
    }
}
