//! Does a plan close a card, or open it again?
//!
//! A box follows its tick on the trunk, and a heading follows its parts. Neither touches a card
//! that somebody has started: that one is the audit's to decide.

use crate::model::{Card, Closing, State};

/// The event that last closed or reopened a card.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastMove {
    None,
    ByPerson,
    /// An observer followed the plan. `is_outdated` if this clone has a later plan than it read.
    ByPlan {
        is_outdated: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    /// Whether its box is ticked on the trunk. None if the trunk's plan lacks the item.
    pub ticked: Option<bool>,
    /// The states of its children.
    pub parts: &'a [State],
    pub last_move: LastMove,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Close(Closing),
    Reopen,
}

/// Whether the facts could move the card at all. It spares gathering them for most cards.
pub fn may_move(card: &Card, ticked: Option<bool>) -> bool {
    let is_untouched = card.claim.is_none() && card.attempt.is_none() && card.stranded.is_empty();
    let disagrees = match card.state {
        State::Open | State::Closed if card.is_heading() => true,
        State::Open | State::Held if !card.is_heading() => ticked == Some(true),
        State::Closed => ticked == Some(false),
        _ => false,
    };
    is_untouched && disagrees
}

pub fn due(card: &Card, facts: Facts<'_>) -> Option<Move> {
    // What a person did stays. A stale clone undoes nothing that a later plan said.
    let may_override = match facts.last_move {
        LastMove::None => true,
        LastMove::ByPerson => false,
        LastMove::ByPlan { is_outdated } => is_outdated || card.is_heading(),
    };
    if !may_move(card, facts.ticked) || !may_override {
        return None;
    }
    let any_part = |test: fn(State) -> bool| facts.parts.iter().copied().any(test);
    let has_unfinished_part = any_part(|state| !state.is_finished());
    match (card.state == State::Closed, card.is_heading()) {
        (true, true) => has_unfinished_part.then_some(Move::Reopen),
        (true, false) => Some(Move::Reopen),
        (false, true) => (any_part(State::unblocks) && !has_unfinished_part)
            .then_some(Move::Close(Closing::Parts)),
        (false, false) => (!any_part(State::is_claimed)).then_some(Move::Close(Closing::Plan)),
    }
}

#[cfg(test)]
mod tests {
    use super::super::examples::card;
    use super::*;
    use crate::model::Source;

    const STALE: LastMove = LastMove::ByPlan { is_outdated: false };
    const OUTDATED: LastMove = LastMove::ByPlan { is_outdated: true };

    #[test]
    fn a_box_follows_its_tick() {
        let close = Some(Move::Close(Closing::Plan));
        for (story, ticked, parts, last_move, expected) in [
            ("", Some(true), &[][..], LastMove::None, close),
            ("hold", Some(true), &[], LastMove::None, close),
            ("", Some(false), &[], LastMove::None, None),
            ("", None, &[], LastMove::None, None),
            ("start", Some(true), &[], LastMove::None, None),
            ("start, release", Some(true), &[], LastMove::None, None),
            ("", Some(true), &[State::Started], LastMove::None, None),
            ("close, reopen", Some(true), &[], LastMove::ByPerson, None),
            ("close, reopen", Some(true), &[], STALE, None),
            ("close, reopen", Some(true), &[], OUTDATED, close),
            ("close", Some(false), &[], OUTDATED, Some(Move::Reopen)),
            ("close", Some(false), &[], STALE, None),
            ("close", Some(false), &[], LastMove::ByPerson, None),
            ("close", None, &[], OUTDATED, None),
        ] {
            let facts = Facts { ticked, parts, last_move };
            assert_eq!(due(&card(story), facts), expected, "{story}: {facts:?}");
        }
    }

    #[test]
    fn a_heading_follows_its_parts() {
        use State::{Done, Dropped, Open, Reverted};
        for (story, parts, last_move, expected) in [
            ("", &[Done, Dropped][..], LastMove::None, Some(Move::Close(Closing::Parts))),
            ("", &[Done, Open], LastMove::None, None),
            ("", &[Dropped], LastMove::None, None),
            ("hold", &[Done], LastMove::None, None),
            ("close", &[Reverted], STALE, Some(Move::Reopen)),
            ("close", &[Reverted], LastMove::ByPerson, None),
            ("close", &[Done], STALE, None),
        ] {
            let mut card = card(story);
            card.source =
                Some(Source { from: Source::plan("plan.md"), key: "a".into(), heading: true });
            let facts = Facts { ticked: None, parts, last_move };
            assert_eq!(due(&card, facts), expected, "{story}: {facts:?}");
        }
    }
}
