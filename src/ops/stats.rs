//! The scorecard.

use super::{Board, WarnOnError};
use crate::error::Result;
use crate::model::FlagKind;
use crate::model::drift::{Check, Mode};
use crate::stats;
pub use crate::stats::{Bucket, By, Counts, Fallbacks, Scorecard, Spread, Window};
use crate::store::local::hook_failures;

/// The figures of a window, such as `Window::last(Seconds::hours(24), board.project.now)`.
pub fn stats(board: &mut Board, window: &Window, by: Option<By>) -> Result<Scorecard> {
    // The policy is needed only for the advice on checks, so an unreadable one is not fatal.
    let policy = board.project.policy().warn_on_error(board);
    let only_warns = |&&check: &&Check| {
        policy.as_ref().is_some_and(|policy| policy.checks.mode(check) == Mode::Warn)
    };
    let warn_only: Vec<_> =
        Check::ALL.iter().filter(only_warns).map(|check| check.as_str()).collect();
    let mut scorecard = stats::scorecard(&mut board.store, window, by, &warn_only)?;
    for flag in board.store.flags().0.values().filter(|flag| flag.kind == FlagKind::CannotTell) {
        let card = board.store.read(|view| view.card(&flag.card))?;
        scorecard.cannot_tell += usize::from(card.is_some_and(|card| flag.holds_for(&card)));
    }
    scorecard.fallbacks.hook_failures =
        hook_failures::between(&board.project.repo, window.from, window.to).len();
    Ok(scorecard)
}
