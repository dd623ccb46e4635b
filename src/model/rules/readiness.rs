//! May a card be handed out?

use super::rework;
use crate::model::{Card, CardId, State, Time};

/// The cards that a card waits for, each with its state.
#[derive(Clone, Debug, Default)]
pub struct Neighbours {
    /// The cards in its `after`.
    pub blockers: Vec<(CardId, State)>,
    /// The cards whose parent it is.
    pub parts: Vec<(CardId, State)>,
}

/// Why a card is not ready.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// It is not open, started or sent back, so nothing but a command can make it ready.
    State(State),
    /// Its claim lasts until then.
    Claimed(Time),
    Blockers(Vec<(CardId, State)>),
    Parts(Vec<(CardId, State)>),
    Deferred(Time),
    /// It has failed too often in a row.
    Exhausted,
}

/// Everything that keeps a card from being ready, now or at an earlier time.
#[derive(Clone, Debug, PartialEq)]
pub struct Readiness(Vec<Obstacle>);

impl Readiness {
    /// The time from which the card is ready, unless it waits for something other than time.
    pub fn ready_from(&self) -> Option<Time> {
        self.0.iter().try_fold(Time(0), |from, obstacle| Some(from.max(obstacle.ends()?)))
    }

    /// The obstacles that are left at `now`. A card is ready when there are none.
    pub fn obstacles_at(self, now: Time) -> Vec<Obstacle> {
        self.0.into_iter().filter(|obstacle| obstacle.ends().is_none_or(|end| end > now)).collect()
    }
}

impl Obstacle {
    fn ends(&self) -> Option<Time> {
        match self {
            Self::Claimed(end) | Self::Deferred(end) => Some(*end),
            _ => None,
        }
    }
}

pub fn of(card: &Card, neighbours: Neighbours) -> Readiness {
    let Neighbours { mut blockers, mut parts } = neighbours;
    blockers.retain(|(_, state)| !state.unblocks());
    parts.retain(|(_, state)| !state.is_finished());
    let mut obstacles = Vec::new();
    match card.expires().or(rework::free_from(card)) {
        Some(expires) => obstacles.push(Obstacle::Claimed(expires)),
        None if card.state != State::Open => obstacles.push(Obstacle::State(card.state)),
        None => {}
    }
    if !blockers.is_empty() {
        obstacles.push(Obstacle::Blockers(blockers));
    }
    if !parts.is_empty() {
        obstacles.push(Obstacle::Parts(parts));
    }
    obstacles.extend(card.defer.map(Obstacle::Deferred));
    if is_exhausted(card) {
        obstacles.push(Obstacle::Exhausted);
    }
    Readiness(obstacles)
}

/// The time from which the card is ready if no other card is in its way.
pub fn ready_alone_from(card: &Card) -> Option<Time> {
    of(card, Neighbours::default()).ready_from()
}

/// Whether the card is out of tries, or will be when its claim runs out, which is one more failed try.
pub fn is_exhausted(card: &Card) -> bool {
    match card.state {
        State::Open => card.streak >= Card::MOST_TRIES,
        State::Submitted => card.streak >= Card::MOST_TRIES && rework::is_sent_back(card),
        State::Started => card.streak + 1 >= Card::MOST_TRIES,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::super::examples::{after, card};
    use super::*;

    #[test]
    fn a_card_is_ready_from_when_its_last_obstacle_ends() {
        use State::{Closed, Done, Dropped, Landed, Open, Reverted};
        let always = Some(Time(0));
        let twice = "start, error, start, error";
        for (story, blockers, parts, expected) in [
            ("", &[][..], &[][..], always),
            ("", &[Done, Closed], &[Done, Dropped], always),
            ("", &[Done, Landed], &[], None),
            ("", &[Reverted], &[], None),
            ("", &[Dropped], &[], None),
            ("", &[], &[Open], None),
            ("defer", &[], &[], Some(after(2))),
            ("start", &[], &[], Some(after(1))),
            ("start, defer", &[], &[], Some(after(2))),
            ("start, submit", &[], &[], None),
            ("start, submit, conflict", &[], &[], Some(after(1))),
            ("start, submit, red-merge, red-trunk", &[], &[], None),
            ("hold", &[], &[], None),
            (twice, &[], &[], always),
            (&format!("{twice}, start"), &[], &[], None),
            (&format!("{twice}, start, error"), &[], &[], None),
        ] {
            let card = card(story);
            let named =
                |states: &[State]| states.iter().map(|&state| (card.id.clone(), state)).collect();
            let readiness =
                of(&card, Neighbours { blockers: named(blockers), parts: named(parts) });
            assert_eq!(
                readiness.ready_from(),
                expected,
                "{story} after {blockers:?} over {parts:?}"
            );
            for now in [after(0), after(1), after(2)] {
                let is_ready = expected.is_some_and(|from| from <= now);
                assert_eq!(readiness.clone().obstacles_at(now).is_empty(), is_ready, "{story}");
            }
        }
    }
}
