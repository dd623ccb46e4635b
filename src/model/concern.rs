//! Why a card needs somebody's attention.

use serde::Serialize;

use super::policy::Policy;
use super::{Card, PullStatus, Seconds, State, Time};

/// A submission or a pull request that has waited this long is stranded.
const PATIENCE: Seconds = Seconds::hours(72);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Concern {
    Reverted,
    Landed,
    /// A submission lost a race, and its work is on no card.
    Displaced,
    PullClosed {
        number: u64,
    },
    PullStale {
        number: u64,
        since: Time,
    },
    Waiting {
        since: Time,
    },
    Outdated,
    /// The work changed after its gates passed.
    Unproven,
    ReviewFailed,
    /// It keeps failing, and is no longer handed out.
    Exhausted,
    Overdue {
        since: Time,
    },
    /// What its events and the policy say: a gate failed in `land`, or a required review is wanting.
    GateFailed {
        gate: String,
    },
    Unreviewed,
    /// What only this clone knows: the audit flagged it, or its merge has not been pushed.
    Flagged,
    Unpushed,
}

impl Card {
    /// What still keeps the submission from being done, once it has landed.
    pub fn lacks(&self, policy: &Policy) -> Option<&'static str> {
        if self.submission.as_ref()?.unproven {
            return Some("its gates have not passed on this work");
        }
        (policy.review.required && self.review().is_none_or(|review| !review.passed))
            .then_some("it has no passing review")
    }

    /// What is or will be wrong with the card if nothing happens, and from when.
    pub fn concern(&self) -> Option<(Concern, Time)> {
        let at_once = |concern| Some((concern, Time(0)));
        match self.state {
            State::Reverted => return at_once(Concern::Reverted),
            State::Landed => return at_once(Concern::Landed),
            state if state.is_finished() => return None,
            _ if !self.stranded.is_empty() => return at_once(Concern::Displaced),
            _ => {}
        }
        let Some(submission) = &self.submission else {
            let is_exhausted =
                matches!(self.state, State::Open | State::Started) && self.available().is_none();
            let exhausted =
                is_exhausted.then(|| (Concern::Exhausted, self.expires().unwrap_or_default()));
            return exhausted.or(self.due.map(|since| (Concern::Overdue { since }, since)));
        };
        match submission.pull.as_ref().map(|pull| (pull.status, pull.number, pull.opened)) {
            Some((PullStatus::Closed, number, _)) => at_once(Concern::PullClosed { number }),
            _ if submission.outdated => at_once(Concern::Outdated),
            _ if submission.unproven => at_once(Concern::Unproven),
            _ if self.review().is_some_and(|review| !review.passed) => {
                at_once(Concern::ReviewFailed)
            }
            Some((PullStatus::Open, number, since)) => {
                Some((Concern::PullStale { number, since }, since.plus(PATIENCE)))
            }
            _ => Some((Concern::Waiting { since: submission.at }, submission.at.plus(PATIENCE))),
        }
    }
}
