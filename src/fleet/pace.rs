//! May the runner take another card?

use std::time::Duration;

/// The first wait for a usage limit that names no end. Each further one is twice as long.
const FIRST_WAIT: Duration = Duration::from_secs(15);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    pub tokens: u64,
    pub budget: Option<u64>,
    /// An agent has hit a usage limit that has not ended.
    pub is_limited: bool,
    pub is_trunk_red: bool,
    pub awaiting_review: usize,
    pub most_awaiting_review: usize,
}

/// Why the runner takes no card.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pause {
    Budget,
    RedTrunk,
    Reviews,
    /// The only one that ends by itself.
    UsageLimit,
}

impl std::fmt::Display for Pause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Budget => "the budget is spent",
            Self::RedTrunk => "the trunk is red",
            Self::Reviews => "too many cards wait for a review",
            Self::UsageLimit => "the agent has hit a usage limit",
        })
    }
}

pub fn pause(facts: Facts) -> Option<Pause> {
    if facts.budget.is_some_and(|budget| facts.tokens >= budget) {
        Some(Pause::Budget)
    } else if facts.is_trunk_red {
        Some(Pause::RedTrunk)
    } else if facts.awaiting_review >= facts.most_awaiting_review {
        Some(Pause::Reviews)
    } else {
        facts.is_limited.then_some(Pause::UsageLimit)
    }
}

/// How long to wait for a limit that names no end, after `earlier` such waits in a row.
pub fn wait_for_limit(earlier: u32) -> Duration {
    FIRST_WAIT.saturating_mul(2_u32.saturating_pow(earlier)).min(LONGEST_WAIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_that_needs_somebody_comes_before_one_that_ends_by_itself() {
        let free = Facts { budget: Some(10), most_awaiting_review: 2, ..Facts::default() };
        let limited = Facts { is_limited: true, ..free };
        for (facts, expected) in [
            (Facts { tokens: 9, awaiting_review: 1, ..free }, None),
            (limited, Some(Pause::UsageLimit)),
            (Facts { awaiting_review: 2, ..limited }, Some(Pause::Reviews)),
            (Facts { is_trunk_red: true, ..limited }, Some(Pause::RedTrunk)),
            (Facts { tokens: 10, is_trunk_red: true, ..free }, Some(Pause::Budget)),
        ] {
            assert_eq!(pause(facts), expected, "{facts:?}");
        }
    }

    #[test]
    fn waits_for_a_limit_double_up_to_a_quarter_of_an_hour() {
        assert_eq!(
            [0, 1, 6, 99].map(|earlier| wait_for_limit(earlier).as_secs()),
            [15, 30, 900, 900]
        );
    }
}
