//! Pushing the board in a process of its own, so that a slow host holds nobody up.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use super::exchange::unpublished;
use super::link::Link;
use crate::env;
use crate::error::{Context, Result};
use crate::git;
use crate::model::rules::lease::is_half_spent;
use crate::model::{Seconds, State, Time};
use crate::project::Project;
use crate::store::Store;
use crate::store::local::LocalFile;

/// Hosts limit the rate of pushes, so a background push happens at most this often.
const INTERVAL: Seconds = Seconds(60);
/// How long a command waits for the push.
const WAIT: Duration = Duration::from_secs(1);

/// Starts a push if the remote lacks events and one is due. Returns what it printed, if it was
/// quick.
pub fn push(project: &Project, store: &Store, link: &Link) -> Result<String> {
    push_paced(project, store, link, project.local.last_push(), INTERVAL)
}

/// As [`push`], but only if a claim of this worktree is half expired as far as the remote knows.
pub fn push_renewals(project: &Project, store: &Store, link: &Link) -> Result<String> {
    let Some(worktree) = project.worktree() else { return Ok(String::new()) };
    for card in store.read(|view| view.claimed_by(worktree))? {
        let (State::Started, Some(claim)) = (card.state, &card.claim) else { continue };
        if !is_half_spent(claim, claim.at, project.now) {
            continue;
        }
        let theirs = project.repo.read_ref(&link.tracking)?;
        let published = store.read(|view| view.published_history(&card.id, theirs))?;
        let life = published
            .iter()
            .find(|record| record.applied && record.event.worktree == claim.worktree);
        if is_half_spent(claim, life.map_or(claim.at, |life| life.event.at), project.now) {
            // Another worktree's recent push did not carry this renewal, so it must not delay it.
            let last_push = project.local.last_renewal_push(&worktree.current);
            let interval = Seconds(claim.lease.0 / 8).min(INTERVAL);
            return push_paced(project, store, link, last_push, interval);
        }
    }
    Ok(String::new())
}

fn push_paced(
    project: &Project,
    store: &Store,
    link: &Link,
    last_push: LocalFile<'_, Time>,
    interval: Seconds,
) -> Result<String> {
    let Project { repo, now, .. } = project;
    let is_too_soon =
        last_push.load().is_some_and(|last| last <= *now && now.since(last) < interval);
    if is_too_soon || unpublished(repo, store, link)? == 0 {
        return Ok(String::new());
    }
    last_push.save(now)?;
    let log = project.local.push_log();
    let mut command = Command::new(env::program()?);
    git::clear_repository_env(&mut command).args(["git-hook", "publish"]);
    command.current_dir(repo.workdir().unwrap_or(repo.git_dir()));
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let mut publish = || {
        let has_finished =
            command.stderr(File::create(&log)?).spawn()?.wait_timeout(WAIT)?.is_some();
        if has_finished { fs::read_to_string(&log) } else { Ok(String::new()) }
    };
    publish().cannot("send the board")
}
