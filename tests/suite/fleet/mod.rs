//! Dependencies, leases, worktrees, plans and load.

mod claims;
#[cfg(unix)]
mod crashes;
mod leases;
mod links;
mod plan_styles;
mod plans;
mod readiness;
mod rework;
mod simulation;
mod ticks;
mod worktrees;

use crate::support::Repo;

const HOUR: i64 = 3600;

/// Runs `work` on every item at once.
fn at_once<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The same worktree, with the board's network turned off.
fn offline(repo: &Repo) -> Repo {
    repo.with_env("GIT_CONFIG_PARAMETERS", "'board.offline=true'")
}
