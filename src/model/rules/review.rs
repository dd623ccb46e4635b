//! What do a card's reviews say of one change?

use crate::model::{Card, Fingerprint, Review};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reviewed<'a> {
    /// Nobody has reviewed the change, and no failed review came before it.
    No,
    Passed(&'a Review),
    /// A reviewer failed this very change. That stands until they pass it.
    Failed(&'a Review),
    /// The change follows this failed review, and waits for a new one whatever the policy.
    Awaited(&'a Review),
}

impl<'a> Reviewed<'a> {
    /// Whether the reviews stand in the change's way even where policy asks for none.
    pub fn objects(self) -> bool {
        matches!(self, Self::Failed(_) | Self::Awaited(_))
    }

    /// The review of this very change that decides.
    pub fn deciding(self) -> Option<&'a Review> {
        match self {
            Self::Passed(review) | Self::Failed(review) => Some(review),
            Self::No | Self::Awaited(_) => None,
        }
    }
}

/// What the card's reviews say of the change with this fingerprint.
pub fn of(card: &Card, change: Fingerprint) -> Reviewed<'_> {
    among(card, change, |_| true)
}

/// As [`of`], for the card's latest submission.
pub fn of_submission(card: &Card) -> Reviewed<'_> {
    card.submission().map_or(Reviewed::No, |submission| of(card, submission.print))
}

/// As [`of`], leaving out the failures that were written in format 1. Those held for one head
/// only, so a confirmation that followed one is not wrong for that alone.
pub fn of_format_2(card: &Card, change: Fingerprint) -> Reviewed<'_> {
    among(card, change, |review| review.passed || !review.format_1)
}

fn among(card: &Card, change: Fingerprint, counts: impl Fn(&Review) -> bool) -> Reviewed<'_> {
    let reviews = || card.reviews.iter().filter(|review| counts(review));
    // A reviewer who has since taken the card over is its worker now.
    let of_change =
        || reviews().filter(|review| review.print == change && !card.is_worked_by(&review.actor));
    if let Some(failed) = of_change().find(|review| !review.passed) {
        return Reviewed::Failed(failed);
    }
    if let Some(passed) = of_change().next() {
        return Reviewed::Passed(passed);
    }
    let last_reviewed = reviews().next_back().map(|review| review.print);
    let is_recent = |review: &Review| review.print == change || Some(review.print) == last_reviewed;
    let failed = reviews().find(|review| !review.passed && is_recent(review));
    failed.map_or(Reviewed::No, Reviewed::Awaited)
}

#[cfg(test)]
mod tests {
    use super::super::examples::card;
    use super::*;

    fn in_words(reviewed: Reviewed<'_>) -> String {
        match reviewed {
            Reviewed::No => "no".into(),
            Reviewed::Passed(review) => format!("passed by {}", review.actor),
            Reviewed::Failed(review) => format!("failed by {}", review.actor),
            Reviewed::Awaited(review) => format!("awaited after {}", review.actor),
        }
    }

    #[test]
    fn a_review_follows_the_change() {
        for (story, expected) in [
            ("", "no"),
            ("pass ben", "passed by ben"),
            ("pass ben, submit 1", "passed by ben"),
            ("pass ben, submit 2", "no"),
            ("fail ben", "failed by ben"),
            ("fail ben, submit 1", "failed by ben"),
            ("old-fail ben, submit 1", "failed by ben"),
            ("fail ben, release, start, submit 1", "failed by ben"),
            ("fail ben, pass cy", "failed by ben"),
            ("fail ben, pass ben", "passed by ben"),
            ("fail ben, submit 2", "awaited after ben"),
            ("fail ben, pass cy, submit 2", "awaited after ben"),
            ("fail ben, submit 2, submit 3", "awaited after ben"),
            ("fail ben, drop, reopen, start, submit 2", "awaited after ben"),
            ("fail ben, submit 2, pass cy", "passed by cy"),
            ("fail ben, submit 2, pass cy, submit 3", "no"),
            ("fail ben, submit 2, pass ben, submit 1", "failed by ben"),
        ] {
            let card = card(&format!("start, submit 1, {story}"));
            assert_eq!(in_words(of_submission(&card)), expected, "{story}");
        }
    }

    #[test]
    fn a_reviewer_who_takes_the_card_over_needs_somebody_elses_review() {
        for (review, expected) in [("pass", "no"), ("fail", "awaited after ben")] {
            let mut card = card(&format!("start, submit, {review} ben"));
            card.claim.as_mut().unwrap().actor = "ben".into();
            assert_eq!(in_words(of_submission(&card)), expected);
        }
    }
}
