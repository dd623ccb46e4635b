//! The scorecard.

use super::Board;
use crate::audit::{Flag, FlagKind, trunk};
use crate::error::Result;
use crate::model::Time;
use crate::model::drift::{Check, Mode};
use crate::stats;
pub use crate::stats::{Bucket, By, Counts, Scorecard, Spread, Window};
use crate::store::Store;

/// The figures of a window, such as `Window::last(Seconds::hours(24), board.now)`.
pub fn stats(board: &Board, window: &Window, by: Option<By>) -> Result<Scorecard> {
    // A policy that cannot be read costs only the advice on checks.
    let policy = board.aside(trunk::policy(&board.repo, board.trunk()?.as_ref()));
    let only_warns = |&&check: &&Check| {
        policy.as_ref().is_some_and(|policy| policy.checks.mode(check) == Mode::Warn)
    };
    let warning: Vec<_> =
        Check::ALL.iter().filter(only_warns).map(|check| check.as_str()).collect();
    let mut scorecard = stats::scorecard(&board.store, window, by, &warning)?;
    let flags = board.store.read(Flag::all)?;
    scorecard.cannot_tell = flags.iter().filter(|flag| flag.kind == FlagKind::CannotTell).count();
    scorecard.fallbacks.hook_failures = hook_failures(board, window.from, window.to).len();
    Ok(scorecard)
}

/// What went wrong in this clone's agent hooks from `from` to `to`, oldest first.
pub(super) fn hook_failures(board: &Board, from: Time, to: Time) -> Vec<String> {
    let bytes = std::fs::read(Store::root(&board.repo).join("hook-failures")).unwrap_or_default();
    let failure = |line: &str| {
        let (at, rest) = line.split_once('\t')?;
        (from..=to).contains(&Time(at.parse().ok()?)).then(|| rest.replacen('\t', ": ", 1))
    };
    String::from_utf8_lossy(&bytes).lines().filter_map(failure).collect()
}
