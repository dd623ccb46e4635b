//! The runner's rounds with the forge, where cards land through pull requests.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use super::chores;
use super::context::{Context, Outcome};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::rules::pull_request::may_merge;
use crate::model::{Card, CardId, EventId, PullState, PullStatus, State};
use crate::ops::{Board, Notice, pulls};

/// Seconds between rounds.
const POLL: u64 = 15;
/// For how many rounds without a change a runner with nothing else to do waits for the forge: for checks
/// and queues, and for anything else, such as a check that has yet to appear.
const PATIENCE_WITH_CHECKS: u64 = 2 * 3600 / POLL;
const PATIENCE: u64 = 8;

/// A card whose pull request is to be opened or watched.
#[derive(Clone, PartialEq)]
pub struct Watched {
    pub card: CardId,
    pub submission: EventId,
    state: Option<PullState>,
    is_submitted: bool,
}

impl Watched {
    /// None for a card of which the forge can have no news, or that is left to a person and is not
    /// among those to `retry`.
    pub fn of(card: &Card, retry: &HashSet<EventId>) -> Option<Self> {
        let submission = card.submission()?;
        let is_open = submission.pull.as_ref().map(|pull| pull.status) == Some(PullStatus::Open);
        let is_stuck = submission.stuck.is_some() && !retry.contains(&submission.id);
        let is_waiting = card.state == State::Submitted && !is_stuck;
        (is_open || is_waiting).then(|| Self {
            card: card.id.clone(),
            submission: submission.id.clone(),
            state: submission.report().map(|report| report.state),
            is_submitted: card.state == State::Submitted,
        })
    }
}

/// The warnings of the last round, so that a failure that lasts is told once.
pub type Warnings = Arc<Mutex<Vec<Error>>>;

/// When the next round is due, and whether it is worth waiting for.
#[derive(Default)]
pub struct Schedule {
    watched: Vec<Watched>,
    /// Every card that was watched while it was submitted.
    awaited: HashSet<CardId>,
    rounds_without_change: u64,
    pub warnings: Warnings,
    /// When the last round ended, the submissions that it had, and the cards that it could land.
    last: Option<(Instant, Vec<EventId>, Vec<CardId>)>,
}

impl Schedule {
    pub fn note(&mut self, watched: Vec<Watched>) {
        if watched != self.watched {
            self.rounds_without_change = 0;
            let submitted = watched.iter().filter(|it| it.is_submitted);
            self.awaited.extend(submitted.map(|it| it.card.clone()));
            self.watched = watched;
        }
    }

    /// Any job may be the first to see the forge's merge, so the board is asked how many there were.
    pub fn count_landed(&self, board: &Board) -> usize {
        let is_done =
            |id: &&CardId| board.card(id.as_str()).is_ok_and(|it| it.state == State::Done);
        self.awaited.iter().filter(is_done).count()
    }

    pub fn is_due(&self) -> bool {
        let has_waited =
            |(ended, ..): &(Instant, _, _)| ended.elapsed() >= env::forge_seconds(POLL);
        !self.watched.is_empty() && self.last.as_ref().is_none_or(has_waited)
    }

    /// The cards for a round, if there is news for the forge or a round is due. A round that is only
    /// due is left out once nothing `keeps_runner` and the forge is not worth waiting for.
    pub fn begin(&mut self, to_land: &[CardId], keeps_runner: bool) -> Option<Vec<Watched>> {
        let has_news = self.last.as_ref().is_some_and(|(_, submissions, landable)| {
            self.watched.iter().any(|it| !submissions.contains(&it.submission))
                || to_land.iter().any(|id| !landable.contains(id))
        });
        let is_due = self.is_due() && (keeps_runner || self.is_worth_waiting());
        if !has_news && !is_due {
            return None;
        }
        self.rounds_without_change += 1;
        let submissions = self.watched.iter().map(|it| it.submission.clone()).collect();
        self.last = Some((Instant::now(), submissions, to_land.to_vec()));
        Some(self.watched.clone())
    }

    pub fn end_round(&mut self) {
        if let Some((ended, ..)) = &mut self.last {
            *ended = Instant::now();
        }
    }

    /// Why the forge left the last round unanswered, if cards still wait for it.
    pub fn silence(&self) -> Option<Error> {
        let warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        let silence = warnings.iter().find(|error| error.code == Code::CannotTell);
        silence.filter(|_| !self.watched.is_empty()).cloned()
    }

    pub fn is_worth_waiting(&self) -> bool {
        let is_in_motion =
            self.watched.iter().any(|it| it.state.is_some_and(PullState::is_in_motion));
        let patience = if is_in_motion { PATIENCE_WITH_CHECKS } else { PATIENCE };
        !self.watched.is_empty() && self.rounds_without_change < patience
    }
}

/// Has one round for `cards`, and lands those of `to_land` that the forge is ready for. A forge that is
/// silent stops no other work.
pub fn round(
    context: &Context<'_>,
    cards: &[CardId],
    mut to_land: Vec<CardId>,
    warnings: &Warnings,
) -> Result<Outcome> {
    context.at_home(&context.user, |board| {
        let round = pulls::round(board, cards, context.options.describe_report);
        let mut errors = Vec::new();
        let round = round.map_err(|error| errors.push(error)).unwrap_or_default();
        for (id, error) in &round.failures {
            leave_to_person(board, id, error)?;
            errors.push(Error { message: format!("{id}: {error}"), ..error.clone() });
        }
        let mut told = warnings.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = std::mem::replace(&mut *told, errors.clone());
        errors.retain(|error| earlier.iter().all(|told| told.message != error.message));
        errors.into_iter().for_each(|error| board.notify(Notice::Warning(error)));
        to_land.retain(|id| {
            round.heard.get(id).is_some_and(|(report, status)| {
                matches!(report.state, PullState::Behind | PullState::Conflict)
                    || may_merge(report, status.mergeability, status.has_queue, false)
            })
        });
        Ok(())
    })?;
    if !to_land.is_empty() {
        chores::land(context, to_land)?;
    }
    Ok(Outcome::Other)
}

/// Only for a failure that will not pass with time.
fn leave_to_person(board: &mut Board, id: &CardId, error: &Error) -> Result<()> {
    let card = board.card(id.as_str())?;
    let is_passing = matches!(error.code, Code::Pending | Code::CannotTell | Code::Busy);
    if is_passing || card.submission().is_none_or(|submission| submission.stuck.is_some()) {
        return Ok(());
    }
    let reason = format!("its pull request cannot be updated; `git board land {id}` says why");
    chores::set_stuck(board, &card, &reason)
}
