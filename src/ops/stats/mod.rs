//! The scorecard.

use super::Board;
use super::drift::hook_failures;
use crate::audit::{Flag, FlagKind};
use crate::error::Result;
use crate::model::drift::{Check, Mode};
use crate::stats;
pub use crate::stats::{Bucket, By, Counts, Scorecard, Spread, Window};

/// The figures of a window, such as `Window::last(Seconds::hours(24), board.now)`.
pub fn stats(board: &Board, window: &Window, by: Option<By>) -> Result<Scorecard> {
    // A policy that cannot be read costs only the advice on checks.
    let policy = board.aside(board.policy());
    let only_warns = |&&check: &&Check| {
        policy.as_ref().is_some_and(|policy| policy.checks.mode(check) == Mode::Warn)
    };
    let warning: Vec<_> =
        Check::ALL.iter().filter(only_warns).map(|check| check.as_str()).collect();
    let mut scorecard = stats::scorecard(&board.store, window, by, &warning)?;
    let flags = board.store.read(Flag::all)?;
    scorecard.cannot_tell = flags.iter().filter(|flag| flag.kind == FlagKind::CannotTell).count();
    scorecard.fallbacks.hook_failures = hook_failures(&board.repo, window.from, window.to).len();
    Ok(scorecard)
}
