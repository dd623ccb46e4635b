//! Has a card been sent back, and whose is it then?
//!
//! A failed review, a conflict or a merge that fails its checks sends a submitted card back. It
//! stays `submitted`, and is its holder's until the lease runs out. Then any worker may take it.

use super::review::{self, Reviewed};
use crate::model::{Card, State, Time};

pub fn is_sent_back(card: &Card) -> bool {
    card.state == State::Submitted
        && card.submission().is_some_and(|submission| {
            submission.setback().is_some()
                || matches!(review::of(card, submission.print), Reviewed::Failed(_))
        })
}

/// For a card that was sent back: from when others may take it.
pub fn free_from(card: &Card) -> Option<Time> {
    card.claim.as_ref().filter(|_| is_sent_back(card)).map(|claim| claim.expires())
}

/// Whether it was sent back, and nobody has submitted it since.
pub fn is_rework(card: &Card) -> bool {
    is_sent_back(card) || card.resume.as_ref().is_some_and(|work| work.sent_back)
}

/// Ready cards are handed out lowest first: rework by priority, and then the others by priority.
pub fn turn(card: &Card) -> u8 {
    if is_rework(card) { card.priority } else { card.priority + Card::LOWEST_PRIORITY + 1 }
}

#[cfg(test)]
mod tests {
    use super::super::examples::card;
    use super::super::readiness::is_exhausted;
    use super::*;

    #[test]
    fn each_return_is_one_failed_try() {
        let again = "release, start, submit";
        for (story, sent_back, tries, exhausted) in [
            ("pass ben", false, 0, false),
            ("fail ben", true, 1, false),
            ("fail ben, fail cy, conflict", true, 1, false),
            ("fail ben, submit 2", false, 1, false),
            ("fail ben, submit 1", true, 2, false),
            ("conflict, conflict", true, 1, false),
            ("conflict, submit 2, red-merge", true, 2, false),
            ("red-merge, red-trunk", false, 0, false),
            ("fail ben, ask, release", false, 1, false),
            (&format!("fail ben, {again}, {again}"), true, 3, true),
            (&format!("fail ben, {again}, {again}, reopen"), false, 3, false),
        ] {
            let card = card(&format!("start, submit, {story}"));
            let found = (is_sent_back(&card), card.tries, is_exhausted(&card));
            assert_eq!(found, (sent_back, tries, exhausted), "{story}");
        }
    }

    #[test]
    fn only_work_that_has_not_landed_is_resumed() {
        for (story, expected) in [
            ("release", None),
            ("progress, release", Some(false)),
            ("progress, ask, release, start, error", Some(false)),
            ("submit, reopen", Some(false)),
            ("submit, conflict, release", Some(true)),
            ("submit, conflict, release, start, progress, error", Some(true)),
            ("submit, conflict, release, start, submit 2", None),
            ("submit, done, reopen", None),
            ("progress, release, start, progress, landed, reopen", None),
        ] {
            let card = card(&format!("start, {story}"));
            assert_eq!(card.resume.map(|work| work.sent_back), expected, "{story}");
        }
    }
}
