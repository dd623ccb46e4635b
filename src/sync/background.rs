//! Pushing the board in a process of its own, so that a slow host holds nobody up.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use super::exchange::unpublished;
use super::link::Link;
use crate::error::{Context, Result};
use crate::model::rules::lease::is_half_spent;
use crate::model::{Action, Seconds, State, Time};
use crate::project::Project;
use crate::store::Store;
use crate::store::local::LocalFile;

/// Hosts limit the rate of pushes, so a background push happens at most this often.
const INTERVAL: Seconds = Seconds(60);
/// How long a command waits for the push.
const WAIT: Duration = Duration::from_secs(1);
/// How long `git push` waits for a submission to be published, since the clone may be thrown away
/// afterwards.
const SUBMISSION_WAIT: Duration = Duration::from_secs(30);

/// Starts a push if the remote lacks events and one is due. Returns what it printed, if it was
/// quick.
pub fn push(project: &Project, store: &Store, link: &Link) -> Result<String> {
    push_paced(project, store, link, project.local.last_push(), INTERVAL)
}

/// Whether the remote lacks any submission.
pub fn has_unpublished_submission(project: &Project, store: &Store, link: &Link) -> Result<bool> {
    let count = unpublished(&project.repo, store, link)?;
    let (newest, _) = store.read(|view| view.history(None, Some(count)))?;
    Ok(newest.iter().any(|record| matches!(record.event.action, Action::Submit(_))))
}

/// As [`push`], however recent the last one was, and with far more patience.
pub fn push_submissions(project: &Project, _: &Store, link: &Link) -> Result<String> {
    project.local.last_push().save(&project.now)?;
    let printed = spawn(project, "publish-submissions", SUBMISSION_WAIT)?;
    Ok(printed.unwrap_or_else(|| {
        format!("git board: {} is slow; the board is still being sent to it.", link.remote)
    }))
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
    // A slow remote refuses after the command has stopped waiting, so the next push tells of it.
    let earlier_failure = || {
        let failure = project.local.push_failure().load()?;
        Some(format!("git board: the board's last push failed: {failure}"))
    };
    Ok(spawn(project, "publish", WAIT)?.or_else(earlier_failure).unwrap_or_default())
}

/// Starts `git-board git-hook NAME`. Returns what it printed, if it ended within `wait`.
fn spawn(project: &Project, name: &str, wait: Duration) -> Result<Option<String>> {
    let repo = &project.repo;
    let log = project.local.push_log();
    let mut command = repo.git_board()?;
    command.args(["git-hook", name]).stdin(Stdio::null()).stdout(Stdio::null());
    let mut publish = || {
        let file = repo.draft_in(&log.with_file_name(""), ".")?.persist(&log)?;
        let mut child = command.stderr(file).spawn()?;
        let has_finished = crate::git::wait_unless(&mut child, |waited| waited >= wait)?.is_some();
        has_finished.then(|| fs::read_to_string(&log)).transpose()
    };
    publish().cannot("send the board")
}
