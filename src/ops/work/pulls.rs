//! The runner's rounds with the forge, where cards land through pull requests.

use std::time::Instant;

use super::chores;
use super::context::{Context, Outcome};
use crate::env;
use crate::error::{Code, Result};
use crate::model::{Card, CardId, EventId, PullState, PullStatus, State};
use crate::ops::{Board, Notice, WarnOnError, pulls};

/// Seconds between rounds.
const POLL: u64 = 15;
/// For how many seconds after the last change a runner with nothing else to do waits for the forge: for
/// checks and queues, and for anything else, such as a check that has yet to appear.
const PATIENCE_WITH_CHECKS: u64 = 2 * 3600;
const PATIENCE: u64 = 8 * POLL;

/// A card whose pull request is to be opened or watched.
#[derive(Clone, PartialEq)]
pub struct Watched {
    pub card: CardId,
    submission: EventId,
    state: Option<PullState>,
}

impl Watched {
    /// None for a card that is left to a person, or of which the forge can have no news.
    pub fn of(card: &Card) -> Option<Self> {
        let submission = card.submission()?;
        let is_open = submission.pull.as_ref().map(|pull| pull.status) == Some(PullStatus::Open);
        let is_waiting = card.state == State::Submitted && submission.stuck.is_none();
        (is_open || is_waiting).then(|| Self {
            card: card.id.clone(),
            submission: submission.id.clone(),
            state: submission.report().map(|report| report.state),
        })
    }
}

/// When the next round is due, and whether it is worth waiting for.
#[derive(Default)]
pub struct Schedule {
    watched: Vec<Watched>,
    changed: Option<Instant>,
    /// When the last round began, the submissions that it had, and the cards that it could land.
    last: Option<(Instant, Vec<EventId>, Vec<CardId>)>,
}

impl Schedule {
    pub fn note(&mut self, watched: Vec<Watched>) {
        if watched != self.watched {
            self.changed = Some(Instant::now());
            self.watched = watched;
        }
    }

    pub fn is_due(&self) -> bool {
        let has_waited =
            |(began, ..): &(Instant, _, _)| began.elapsed() >= env::forge_seconds(POLL);
        !self.watched.is_empty() && self.last.as_ref().is_none_or(has_waited)
    }

    /// The cards for a round, if one is due or there is news for the forge.
    pub fn begin(&mut self, to_land: &[CardId]) -> Option<Vec<CardId>> {
        let has_news = self.last.as_ref().is_some_and(|(_, submissions, landable)| {
            self.watched.iter().any(|it| !submissions.contains(&it.submission))
                || to_land.iter().any(|id| !landable.contains(id))
        });
        if !has_news && !self.is_due() {
            return None;
        }
        let submissions = self.watched.iter().map(|it| it.submission.clone()).collect();
        self.last = Some((Instant::now(), submissions, to_land.to_vec()));
        Some(self.watched.iter().map(|it| it.card.clone()).collect())
    }

    pub fn is_worth_waiting(&self) -> bool {
        let is_in_motion =
            self.watched.iter().any(|it| it.state.is_some_and(PullState::is_in_motion));
        let patience =
            env::forge_seconds(if is_in_motion { PATIENCE_WITH_CHECKS } else { PATIENCE });
        !self.watched.is_empty() && self.changed.is_some_and(|at| at.elapsed() < patience)
    }
}

/// Has one round for `cards`, and lands those of `to_land` that the forge is ready for. A forge that is
/// silent ends no run.
pub fn round(context: &Context<'_>, cards: &[CardId], mut to_land: Vec<CardId>) -> Result<Outcome> {
    let mut landed = 0;
    context.at_home(&context.user, |board| {
        let round = pulls::round(board, cards, context.options.describe_report);
        let round = round.warn_on_error(board).unwrap_or_default();
        for (id, error) in &round.failures {
            tell_of_failure(board, id, error.clone())?;
        }
        for id in round.heard.keys() {
            landed += usize::from(board.card(id.as_str())?.state == State::Done);
        }
        to_land.retain(|id| {
            round.heard.get(id).is_some_and(|(report, status)| {
                use crate::model::rules::pull_request::may_merge;
                matches!(report.state, PullState::Behind | PullState::Conflict)
                    || may_merge(report, status.mergeability, status.has_queue, false)
            })
        });
        Ok(())
    })?;
    if !to_land.is_empty()
        && let Outcome::Landed(more) = chores::land(context, to_land)?
    {
        landed += more;
    }
    Ok(Outcome::Landed(landed))
}

/// What will not pass with time goes to a person.
fn tell_of_failure(board: &mut Board, id: &CardId, mut error: crate::error::Error) -> Result<()> {
    if !matches!(error.code, Code::Pending | Code::CannotTell | Code::Busy) {
        let reason = format!("its pull request cannot be updated; `git board land {id}` says why");
        let card = board.card(id.as_str())?;
        if card.submission().is_some_and(|submission| submission.stuck.is_none()) {
            chores::set_stuck(board, &card, &reason)?;
        }
    }
    error.message = format!("{id}: {error}");
    board.notify(Notice::Warning(error));
    Ok(())
}
