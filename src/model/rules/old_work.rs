//! Was the commit that somebody names as a card's work on the trunk before the card existed?
//!
//! If it was, nothing observed connects it with the card, and the card is closed on their word.

use crate::model::{Action, Card, Closing, Seconds, Sha, Time};

/// What is known of a commit that is on the trunk now.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub card_created: Time,
    pub committed: Time,
    /// Whether the trunk had the commit when the card was added, as the card's author had fetched it.
    /// None if the card does not record that.
    pub on_trunk_then: Option<bool>,
    /// The card's author had the commit checked out when they added the card.
    pub checked_out_then: bool,
}

pub fn predates_card(facts: Facts) -> bool {
    match facts.on_trunk_then {
        Some(true) => true,
        // They committed first, added the card, and pushed afterwards.
        Some(false) if facts.checked_out_then => false,
        // Their copy of the trunk may have been stale, so the date decides.
        _ => facts.committed < facts.card_created,
    }
}

/// The event that closes a card whose work is said to be `commit`, which is older than the card.
pub fn closing(card: &Card, commit: Sha) -> Action {
    let reason = format!("{} was on the trunk before the card existed", commit.short());
    Action::Close { over: card.stamp.clone(), how: Closing::Force, reason, commit: Some(commit) }
}

/// For named work that is first seen on the trunk after it was submitted, as when the trunk had not
/// been fetched: whether the merge or squash that brought it is older than the card.
pub fn is_merge_older(committed: Time, card_created: Time) -> bool {
    /// The two times are from different clocks.
    const SLACK: Seconds = Seconds::hours(1);
    committed.plus(SLACK) < card_created
}

#[cfg(test)]
mod tests {
    use super::super::examples::{START, after};
    use super::*;

    #[test]
    fn the_graph_decides_where_it_can_and_the_date_elsewhere() {
        for (on_trunk_then, checked_out_then, hours, expected) in [
            (Some(true), true, 0, true),
            (Some(true), false, 5, true),
            (Some(false), true, -5, false),
            (Some(false), false, -5, true),
            (Some(false), false, 0, false),
            (None, true, -5, true),
            (None, false, 5, false),
        ] {
            let facts = Facts {
                card_created: START,
                committed: after(hours),
                on_trunk_then,
                checked_out_then,
            };
            assert_eq!(predates_card(facts), expected, "{facts:?}");
        }
    }
}
