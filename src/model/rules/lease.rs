//! Is a claim still alive?
//!
//! There is no heartbeat. The holder's commits and writes to the board are its signs of life.

use crate::model::{Claim, Seconds, Time};

/// A commit from further in the future than this has a wrong date, and would keep a claim for ever.
const CLOCK_SKEW: Seconds = Seconds(300);

/// Whether half the lease has passed since the sign of life at `alive`, so that it is time to renew.
pub fn is_half_spent(claim: &Claim, alive: Time, now: Time) -> bool {
    now.since(alive).0 >= claim.lease.0 / 2
}

/// Whether the holder's commit at `committed`, which no event records, keeps a claim alive.
pub fn is_kept_alive(claim: &Claim, committed: Time, now: Time) -> bool {
    committed.plus(claim.lease) > now && committed <= now.plus(CLOCK_SKEW)
}

#[cfg(test)]
mod tests {
    use super::super::examples::{START, card};
    use super::*;

    #[test]
    fn a_lease_of_an_hour() {
        let claim = card("start").claim.unwrap();
        let minute = |minutes: i64| Time(START.0 + 60 * minutes);
        assert!(!is_half_spent(&claim, START, minute(29)));
        assert!(is_half_spent(&claim, START, minute(30)));
        for (committed, expected) in [(30, false), (31, true), (95, true), (96, false)] {
            assert_eq!(
                is_kept_alive(&claim, minute(committed), minute(90)),
                expected,
                "{committed}"
            );
        }
    }
}
