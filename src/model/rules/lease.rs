//! Is a claim still alive?
//!
//! There is no heartbeat. The holder's commits and writes to the board are its signs of life, and
//! the lease counts from the last one.
//!
//! A sign of life may be dated in this clone's future, because the holder's clock is ahead or
//! because this one is behind. In both cases it happened before this clone saw it. So the lease
//! counts from that [`Sighting`]: a dead holder's claim runs out, and a live one's is not cut short.
//! A sighting is made by a clock that may be the wrong one, so it never goes on the board.

use crate::model::{Claim, Seconds, Sighting, Time};

/// Clocks that differ by no more than this count as agreeing.
const CLOCK_SKEW: Seconds = Seconds(300);

/// The latest date that is not in the future of a clock that says `now`.
pub fn horizon(now: Time) -> Time {
    now.plus(CLOCK_SKEW)
}

pub fn is_ahead(date: Time, now: Time) -> bool {
    date > horizon(now)
}

/// Whether half the lease has passed since the sign of life at `alive`, or may have.
pub fn is_half_spent(claim: &Claim, alive: Time, now: Time) -> bool {
    is_ahead(alive, now) || now.since(alive).0 >= claim.lease.0 / 2
}

/// Whether the holder should renew its claim now.
///
/// A holder whose clock has been put back to the right time replaces its wrong date at once, since
/// it cannot know when other clones began to count.
pub fn is_renewal_due(claim: &Claim, now: Time) -> bool {
    let is_date_wrong = claim.sighting.as_ref().is_some_and(|sighting| sighting.until.is_none());
    is_date_wrong || now.since(claim.counts_from()).0 >= claim.lease.0 / 2
}

/// The sighting from which a claim's lease counts, or none if it counts from its own date.
///
/// `saved` is this clone's earlier answer. `latest_elsewhere` is the latest date that it knows from
/// anybody but the holder. If that is in the future too, this clock may be behind, and setting it
/// right must not count as time passing. So the sighting holds only until the clock reaches that date.
pub fn sighting(
    claim: &Claim,
    saved: Option<&Sighting>,
    latest_elsewhere: Time,
    now: Time,
) -> Option<Sighting> {
    let may_be_behind = is_ahead(latest_elsewhere, now);
    if let Some(saved) = saved.filter(|saved| saved.life == claim.life) {
        let has_ended = saved.until.is_some_and(|until| !is_ahead(until, now));
        let was_made_by_fast_clock = is_ahead(saved.at, now) && !may_be_behind;
        if !has_ended && !was_made_by_fast_clock {
            return Some(saved.clone());
        }
    }
    is_ahead(claim.alive, now).then(|| Sighting {
        life: claim.life.clone(),
        at: now,
        until: may_be_behind.then(|| latest_elsewhere.min(claim.alive)),
    })
}

/// How a commit keeps a claim alive.
#[derive(Debug, PartialEq)]
pub enum Extension {
    /// For every clone, by a renewal with this date.
    Renewal(Time),
    /// For this clone alone, since its clock and the holder's disagree.
    Sighting(Sighting),
}

/// What the holder's commit, which no event records, does for a claim that has run out.
///
/// `fetched` is when a commit from another clone arrived here, by this clone's clock.
pub fn extension(
    claim: &Claim,
    committed: Time,
    fetched: Option<Time>,
    now: Time,
) -> Option<Extension> {
    let is_recent = |at: Time| at.plus(claim.lease) > now;
    let is_future = is_ahead(committed, now);
    if claim.sighting.is_none() && !is_future {
        return is_recent(committed).then_some(Extension::Renewal(committed));
    }
    let at = match fetched {
        Some(fetched) => fetched.min(committed).min(now),
        // Nothing says when it was made, and its date would keep the claim for ever.
        None if is_future => return None,
        None => committed,
    };
    let until = claim.sighting.as_ref().map_or(Some(committed), |earlier| earlier.until);
    is_recent(at).then(|| Extension::Sighting(Sighting { life: claim.life.clone(), at, until }))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::super::examples::{START, card};
    use super::*;

    fn minute(minutes: i64) -> Time {
        Time(START.0 + 60 * minutes)
    }

    /// A claim of an hour, made at minute 0, with a sighting's `at` and `until`.
    fn claim(seen: Option<(i64, Option<i64>)>) -> Claim {
        let claim = card("start").claim.unwrap();
        let sighting = seen.map(|(at, until)| Sighting {
            life: claim.life.clone(),
            at: minute(at),
            until: until.map(minute),
        });
        Claim { sighting, ..claim }
    }

    #[rstest]
    #[case::fresh(None, 29, false)]
    #[case::half_spent(None, 30, true)]
    #[case::clock_was_set_right(Some((-500, None)), -500, true)]
    #[case::clock_fell_behind(Some((-500, Some(0))), -471, false)]
    #[case::half_spent_by_a_slow_clock(Some((-500, Some(0))), -470, true)]
    fn renewals(#[case] seen: Option<(i64, Option<i64>)>, #[case] now: i64, #[case] due: bool) {
        assert_eq!(is_renewal_due(&claim(seen), minute(now)), due);
    }

    #[rstest]
    #[case::in_the_past(None, -999, 1, None)]
    #[case::a_little_ahead(None, -999, -5, None)]
    #[case::ahead(None, -999, -6, Some((-6, None)))]
    #[case::seen_before(Some((-500, None)), -999, -100, Some((-500, None)))]
    #[case::its_date_has_come(Some((-500, None)), -999, 10, Some((-500, None)))]
    #[case::others_are_ahead_too(None, -20, -500, Some((-500, Some(-20))))]
    #[case::others_are_further_ahead(None, 900, -500, Some((-500, Some(0))))]
    #[case::still_behind(Some((-500, Some(-20))), -20, -100, Some((-500, Some(-20))))]
    #[case::set_right(Some((-500, Some(-20))), -20, 1, None)]
    #[case::set_right_and_it_is_still_ahead(Some((-500, Some(-200))), -200, -100, Some((-100, None)))]
    #[case::seen_by_a_fast_clock(Some((-100, None)), -999, -500, Some((-500, None)))]
    #[case::fell_behind_since(Some((-100, None)), -200, -500, Some((-100, None)))]
    fn sightings(
        #[case] saved: Option<(i64, Option<i64>)>,
        #[case] elsewhere: i64,
        #[case] now: i64,
        #[case] expected: Option<(i64, Option<i64>)>,
    ) {
        let saved = claim(saved).sighting;
        let found = sighting(&claim(None), saved.as_ref(), minute(elsewhere), minute(now));
        assert_eq!(found, claim(expected).sighting);
    }

    fn seen_at(at: i64, until: Option<i64>) -> Option<Extension> {
        claim(Some((at, until))).sighting.map(Extension::Sighting)
    }

    /// It is minute 90.
    #[rstest]
    #[case::too_old(None, 30, None, None)]
    #[case::recent(None, 31, None, Some(Extension::Renewal(minute(31))))]
    #[case::a_little_ahead(None, 95, Some(0), Some(Extension::Renewal(minute(95))))]
    #[case::ahead_and_made_here(None, 96, None, None)]
    #[case::ahead_and_fetched_long_ago(None, 900, Some(30), None)]
    #[case::ahead_and_fetched_lately(None, 900, Some(31), seen_at(31, Some(900)))]
    #[case::by_a_fast_clock_long_ago(Some((-100, None)), 80, Some(-20), None)]
    #[case::by_a_fast_clock_lately(Some((-100, None)), 80, Some(40), seen_at(40, None))]
    #[case::by_a_clock_that_was_set_right(Some((-100, None)), 80, None, seen_at(80, None))]
    fn commits(
        #[case] seen: Option<(i64, Option<i64>)>,
        #[case] committed: i64,
        #[case] fetched: Option<i64>,
        #[case] expected: Option<Extension>,
    ) {
        let found = extension(&claim(seen), minute(committed), fetched.map(minute), minute(90));
        assert_eq!(found, expected);
    }
}
