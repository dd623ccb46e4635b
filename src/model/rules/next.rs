//! Who must act next on a card, and does it need attention?

use serde::Serialize;

use super::confirmation::Lack;
use super::readiness;
use super::review::{self, Reviewed};
use super::{rework, state};
use crate::model::text::words;
use crate::model::{
    Awaits, Card, Flag, PullState, PullStatus, RepoPath, Seconds, State, Submission, Time,
};

/// A submission or a pull request that has waited this long is stranded.
const PATIENCE: Seconds = Seconds::hours(72);

words! {
    Who {
        /// The card is finished.
        Nobody = "nobody",
        /// Whichever worker takes the card once it is ready.
        AnyWorker = "any_worker",
        /// The worker who has the claim.
        Holder = "holder",
        Reviewer = "reviewer",
        /// Whoever merges or pushes to the trunk.
        Lander = "lander",
        /// Somebody must judge what to do.
        Person = "person",
    }
}

/// Why a card needs attention.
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
    /// Its pull request needs its worker, a reviewer or a person.
    Forge {
        state: PullState,
        why: String,
    },
    Waiting {
        since: Time,
    },
    /// The branch has commits that are not submitted.
    Outdated,
    /// The work changed after its gates passed.
    Unproven,
    ReviewFailed,
    /// It is held until somebody answers.
    Question {
        text: String,
    },
    /// Its worker has held it.
    Held {
        text: String,
    },
    /// It keeps failing, and is no longer handed out.
    Exhausted,
    Overdue {
        since: Time,
    },
    /// It cannot land until its worker changes it.
    SentBack {
        #[serde(rename = "why")]
        reason: String,
    },
    /// Its holder has given no sign of life for most of the lease, or all of it.
    Silent {
        since: Time,
    },
    /// `work` or `land` can get it no further.
    Stuck {
        #[serde(rename = "why")]
        reason: String,
    },
    /// It does not merge with the trunk.
    Conflict {
        paths: Vec<RepoPath>,
    },
    /// A gate failed on its merge with the trunk, and with `trunk_is_red` on the trunk alone too.
    GateFailed {
        gate: String,
        trunk_is_red: bool,
    },
    /// It waits for a review that policy requires, or that a failed review made necessary.
    Unreviewed,
    /// This clone's audit has flagged it.
    Flagged,
    /// It is merged into the local trunk, which has not been pushed.
    Unpushed,
}

impl Concern {
    fn owner(&self) -> Who {
        match self {
            Self::GateFailed { trunk_is_red: true, .. } => Who::Person,
            Self::Outdated
            | Self::Silent { .. }
            | Self::Unproven
            | Self::ReviewFailed
            | Self::Conflict { .. }
            | Self::SentBack { .. }
            | Self::GateFailed { .. } => Who::Holder,
            Self::Forge { state, .. } if state.is_setback() => Who::Holder,
            Self::Unreviewed | Self::Forge { state: PullState::NeedsReview, .. } => Who::Reviewer,
            Self::Unpushed => Who::Lander,
            _ => Who::Person,
        }
    }
}

/// What the card itself does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts<'a> {
    pub flag: Option<&'a Flag>,
    pub is_unpushed: bool,
    pub review_required: bool,
    /// Why it is `landed` and not `done`.
    pub lack: Option<&'a Lack>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Next {
    pub who: Who,
    /// Why it needs attention, if it does.
    pub concern: Option<Concern>,
}

pub fn of(card: &Card, facts: Facts<'_>, now: Time) -> Next {
    let recorded = recorded_concern(card).filter(|(_, from)| *from <= now);
    let concern = if facts.flag.is_some_and(Flag::needs_attention) {
        Some(Concern::Flagged)
    } else if facts.is_unpushed {
        Some(Concern::Unpushed)
    } else if let Some((concern, _)) = recorded {
        Some(concern)
    } else if facts.review_required && is_unreviewed(card) {
        Some(Concern::Unreviewed)
    } else {
        None
    };
    let is_free = card.expires().or(rework::free_from(card)).is_some_and(|from| from <= now);
    let has_holder_gone = card.claim.as_ref().is_some_and(|claim| claim.expires() <= now);
    let who = match (&concern, state::at(card, now)) {
        (Some(Concern::Landed), _) if facts.lack == Some(&Lack::Review) => Who::Reviewer,
        (Some(concern), _) if concern.owner() == Who::Holder && is_free => Who::AnyWorker,
        // Nobody else takes such a card, so it must not wait for a holder who has gone.
        (Some(Concern::Outdated | Concern::Unproven), _) if has_holder_gone => Who::Person,
        (Some(concern), _) => concern.owner(),
        (None, State::Open) => Who::AnyWorker,
        (None, State::Started) => Who::Holder,
        (None, State::Submitted) => Who::Lander,
        (None, State::Held | State::Landed | State::Reverted) => Who::Person,
        (None, State::Done | State::Closed | State::Dropped) => Who::Nobody,
    };
    Next { who, concern }
}

/// Whether the card is submitted, and nobody has reviewed that change or failed an earlier one.
pub fn is_unreviewed(card: &Card) -> bool {
    card.state == State::Submitted && review::of_submission(card) == Reviewed::No
}

/// Whether a review is what the card's work could use next, whether or not policy asks for one.
pub fn awaits_review(card: &Card) -> bool {
    let Some(submission) = card.submission() else { return false };
    let is_settled = !submission.outdated && !submission.unproven && submission.setback().is_none();
    let is_reviewable = card.state == State::Landed || card.state == State::Submitted && is_settled;
    is_reviewable && review::of(card, submission.print).deciding().is_none()
}

/// The concern that the card's own events give it, and the time from which it holds if nothing else
/// happens. The index keeps that time, to find the cards that need attention without reading all.
pub fn recorded_concern(card: &Card) -> Option<(Concern, Time)> {
    let at_once = |concern| Some((concern, Time(0)));
    match card.state {
        State::Reverted => at_once(Concern::Reverted),
        State::Landed => at_once(Concern::Landed),
        State::Done | State::Closed | State::Dropped => None,
        State::Held if let Some(awaits) = card.awaits => {
            let text = card.reason.clone().unwrap_or_default();
            at_once(if awaits == Awaits::Answer {
                Concern::Question { text }
            } else {
                Concern::Held { text }
            })
        }
        _ if !card.stranded.is_empty() => at_once(Concern::Displaced),
        _ if readiness::is_exhausted(card) => {
            Some((Concern::Exhausted, card.expires().unwrap_or_default()))
        }
        _ if let Some(submission) = card.submission() => Some(of_submission(card, submission)),
        _ => {
            let overdue = card.due.map(|since| (Concern::Overdue { since }, since));
            overdue.into_iter().chain(silence(card)).min_by_key(|(_, from)| *from)
        }
    }
}

/// A live holder renews its claim at half the lease, so at three quarters it is late.
fn silence(card: &Card) -> Option<(Concern, Time)> {
    let claim = card.claim.as_ref().filter(|_| card.state == State::Started)?;
    let since = claim.counts_from();
    Some((Concern::Silent { since }, since.plus(Seconds(claim.lease.0 - claim.lease.0 / 4))))
}

fn of_submission(card: &Card, submission: &Submission) -> (Concern, Time) {
    let pull = |status| submission.pull.as_ref().filter(|pull| pull.status == status);
    let reviewed = review::of(card, submission.print);
    let concern = if let Some(closed) = pull(PullStatus::Closed) {
        Concern::PullClosed { number: closed.number }
    } else if submission.outdated {
        Concern::Outdated
    } else if submission.unproven {
        Concern::Unproven
    } else if let Reviewed::Failed(_) = reviewed {
        Concern::ReviewFailed
    } else if let Some(conflict) = &submission.conflict {
        Concern::Conflict { paths: conflict.paths.clone() }
    } else if let Some(sent_back) = &submission.sent_back {
        Concern::SentBack { reason: sent_back.reason.clone() }
    } else if let Some(failure) = &submission.failed_landing {
        Concern::GateFailed { gate: failure.gate.clone(), trunk_is_red: failure.trunk_is_red }
    } else if let Some(report) = submission.report()
        && let state = report.state
        && (state.is_setback() || state.needs_person() || state == PullState::NeedsReview)
    {
        Concern::Forge { state, why: report.in_words() }
    } else if let Some(reason) = &submission.stuck {
        Concern::Stuck { reason: reason.clone() }
    } else if let Reviewed::Awaited(_) = reviewed {
        Concern::Unreviewed
    } else if let Some(report) = submission.report()
        && matches!(report.state, PullState::Blocked | PullState::Behind | PullState::Conflict)
    {
        // At first a check may have yet to appear, and `land` may yet deal with the base.
        let concern = Concern::Forge { state: report.state, why: report.in_words() };
        return (concern, submission.at.plus(Seconds::hours(1)));
    } else if let Some(open) = pull(PullStatus::Open) {
        return (
            Concern::PullStale { number: open.number, since: open.opened },
            open.opened.plus(PATIENCE),
        );
    } else {
        return (Concern::Waiting { since: submission.at }, submission.at.plus(PATIENCE));
    };
    (concern, Time(0))
}

#[cfg(test)]
mod tests {
    use super::super::examples::{after, card};
    use super::*;
    use crate::model::{Doubt, FlagKind, Landing};

    fn in_words(Next { who, concern }: Next) -> String {
        let concern = serde_json::json!(concern);
        format!("{who} {}", concern["reason"].as_str().unwrap_or("-"))
    }

    #[test]
    fn every_card_has_a_next_owner() {
        let thrice = "start, error, start, error, start";
        for (story, hours, review_required, expected) in [
            ("", 0, false, "any_worker -"),
            ("due", 1, false, "any_worker -"),
            ("due", 2, false, "person overdue"),
            ("start", 0, false, "holder -"),
            ("start", 1, false, "any_worker silent"),
            ("start, release", 1, false, "any_worker -"),
            (thrice, 0, false, "holder -"),
            (thrice, 1, false, "person exhausted"),
            ("hold", 0, false, "person -"),
            ("start, ask", 0, false, "person question"),
            ("start, submit, conflict", 1, false, "any_worker conflict"),
            ("start, submit, fail ben, submit, submit", 0, false, "person exhausted"),
            ("start, submit", 71, false, "lander -"),
            ("start, submit", 72, false, "person waiting"),
            ("start, submit", 0, true, "reviewer unreviewed"),
            ("start, submit, pass ben", 0, true, "lander -"),
            ("start, submit, fail ben", 0, false, "holder review_failed"),
            ("start, submit, fail ben, submit 2", 0, false, "reviewer unreviewed"),
            ("start, submit, progress 2", 0, true, "holder outdated"),
            ("start, unproven", 0, true, "holder unproven"),
            ("start, submit, conflict", 0, true, "holder conflict"),
            ("start, submit, conflict, submit 2", 0, false, "lander -"),
            ("start, submit, red-merge", 0, true, "holder gate_failed"),
            ("start, submit, red-merge, red-trunk", 0, false, "person gate_failed"),
            ("start, submit, red-merge, submit 2", 0, false, "lander -"),
            ("start, submit, pull open", 72, false, "person pull_stale"),
            ("start, submit, pull closed", 0, false, "person pull_closed"),
            ("start, submit, forge failed", 0, false, "holder forge"),
            ("start, submit, forge ejected", 1, false, "any_worker forge"),
            ("start, submit, forge red-base", 0, false, "person forge"),
            ("start, submit, forge needs-review", 0, false, "reviewer forge"),
            ("start, submit, forge blocked", 0, false, "lander -"),
            ("start, submit, forge blocked", 1, false, "person forge"),
            ("start, submit, forge queued", 0, false, "lander -"),
            ("start, submit, landed", 0, false, "person landed"),
            ("start, submit, done", 99, true, "nobody -"),
            ("start, submit, done, reverted", 0, false, "person reverted"),
            ("due, drop", 99, false, "nobody -"),
        ] {
            let facts = Facts { review_required, ..Facts::default() };
            assert_eq!(
                in_words(of(&card(story), facts, after(hours))),
                expected,
                "{story} after {hours}h"
            );
        }
    }

    #[test]
    fn landed_work_that_lacks_only_a_review_is_a_reviewers() {
        let facts = Facts { lack: Some(&Lack::Review), ..Facts::default() };
        assert_eq!(
            in_words(of(&card("start, submit, landed"), facts, after(0))),
            "reviewer landed"
        );
    }

    #[test]
    fn what_only_this_clone_knows_comes_first() {
        let card = card("start, submit");
        let unfetched = Landing::unknown(Doubt::MissingCommits, "", "");
        for (kind, landing, is_unpushed, expected) in [
            (FlagKind::Edited, unfetched.clone(), true, "person flagged"),
            (FlagKind::CannotTell, Landing::shallow(), false, "person flagged"),
            (FlagKind::CannotTell, unfetched.clone(), false, "lander -"),
            (FlagKind::CannotTell, unfetched.clone(), true, "lander unpushed"),
        ] {
            let flag = Flag {
                card: card.id.clone(),
                title: String::new(),
                kind,
                landing,
                stamp: card.stamp.clone(),
            };
            let facts = Facts { flag: Some(&flag), is_unpushed, ..Facts::default() };
            assert_eq!(in_words(of(&card, facts, after(0))), expected, "{kind}");
        }
    }
}
