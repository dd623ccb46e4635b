//! What state is a card in?

use crate::model::{Card, Delivery, State, Time};

/// The state that a claimed card's deliveries give it.
///
/// It is `done` only when every delivery is, and the last said that no more would follow. Otherwise
/// the delivery that most needs somebody decides.
pub fn of_deliveries(deliveries: &[Delivery]) -> State {
    let has = |state: &State| deliveries.iter().any(|delivery| delivery.state() == *state);
    match [State::Reverted, State::Landed, State::Submitted].into_iter().find(has) {
        Some(state) => state,
        None if deliveries.last().is_some_and(|last| !last.has_more()) => State::Done,
        None => State::Started,
    }
}

/// The state that users see at `now`: a started card whose claim has run out is open.
pub fn at(card: &Card, now: Time) -> State {
    if card.has_lapsed(now) { State::Open } else { card.state }
}

#[cfg(test)]
mod tests {
    use super::super::examples::{after, card};
    use super::*;

    #[test]
    fn only_a_started_card_changes_with_time() {
        for (story, hours, expected) in [
            ("", 0, State::Open),
            ("start", 0, State::Started),
            ("start", 1, State::Open),
            ("start, progress", 1, State::Open),
            ("start, submit", 99, State::Submitted),
            ("start, submit, landed", 99, State::Landed),
            ("start, progress, landed", 99, State::Landed),
            ("start, submit, done", 99, State::Done),
            ("start, submit, done, reverted", 99, State::Reverted),
            ("start, submit, done, reverted, submit 2", 99, State::Submitted),
            ("start, submit, done, reopen", 99, State::Open),
            ("start, hold", 99, State::Held),
            ("start, more", 99, State::Submitted),
            ("start, more, done", 0, State::Started),
            ("start, more, done", 1, State::Open),
            ("start, more, submit 2, done", 99, State::Submitted),
            ("start, more, submit 2, done, done", 99, State::Done),
            ("start, more, done, progress 2, landed", 99, State::Landed),
            ("start, more, done, release, start, submit 2, done", 99, State::Done),
        ] {
            assert_eq!(at(&card(story), after(hours)), expected, "{story}");
        }
    }

    #[test]
    fn a_card_is_done_only_when_every_delivery_is() {
        let delivery = |end: &&str| card(&format!("start, submit, {end}")).deliveries.remove(0);
        for (ends, expected) in [
            (&[][..], State::Started),
            (&["done", "done"], State::Done),
            (&["done", ""], State::Submitted),
            (&["", "done"], State::Submitted),
            (&["landed", ""], State::Landed),
            (&["reverted", "done"], State::Reverted),
            (&["landed", "reverted"], State::Reverted),
        ] {
            let deliveries: Vec<_> = ends.iter().map(delivery).collect();
            assert_eq!(of_deliveries(&deliveries), expected, "{ends:?}");
        }
    }
}
