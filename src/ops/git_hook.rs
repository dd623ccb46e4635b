//! What the git hooks do.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use super::{Board, Notice, audit, sync};
use crate::audit::{Depth, Trunk};
use crate::env;
use crate::error::{Context, Result};
use crate::git::{self, Network};
use crate::hooks::Hook;
use crate::model::{Card, Seconds, State, Time};
use crate::sync::Link;

/// Hosts want few pushes, so the board goes along at most this often.
const PUSH_INTERVAL: Seconds = Seconds(60);
/// How long a command waits for the board's push, and how long that may go on without it.
const PUSH_WAIT: Duration = Duration::from_secs(1);
const PUSH_LIMIT: Duration = Duration::from_secs(20);

pub fn run(board: &Board, hook: Hook, args: &[String]) -> Result<()> {
    let head = board.repo.head()?;
    let is_rebasing = head.branch.is_none() && board.repo.is_rebasing();
    let is_file_checkout =
        hook == Hook::PostCheckout && args.get(2).is_some_and(|flag| flag == "0");
    if board.store.is_empty() || is_file_checkout || is_rebasing && hook != Hook::PrePush {
        return Ok(());
    }
    board.catch_up();
    let Some(trunk) = board.trunk()? else { return Ok(()) };
    let mut held = board.held()?;
    match hook {
        Hook::PostCheckout => Ok(()),
        Hook::PrePush => {
            let link = board.shared_link()?.filter(|link| args.first() == Some(&link.remote));
            let Some(link) = link else { return Ok(()) };
            // The branch is leaving this machine, so others should be able to recognise it.
            board.with_audit(&trunk, |audit| audit.track(&held))?;
            send_along(board, &link)
        }
        Hook::PostCommit | Hook::PostMerge | Hook::PostRewrite => {
            for card in held.iter().filter(|card| card.state == State::Started) {
                board.store.read(|view| {
                    board.with_audit(&trunk, |audit| audit.finder(view).remember(card))
                })?;
            }
            super::lease::renew_on_commit(board)?;
            held.retain(|card| card.state == State::Submitted);
            let is_news = |card: &Card| {
                let outdated = |card: &Card| card.submission.as_ref().is_some_and(|s| s.outdated);
                !outdated(card)
                    || !held.iter().any(|before| before.id == card.id && outdated(before))
            };
            for card in
                board.with_audit(&trunk, |audit| audit.track(&held))?.into_iter().filter(is_news)
            {
                board.notify(Notice::Tracked(Box::new(card)));
            }
            if head.branch.as_ref() == Some(&trunk.branch) {
                report_unpushed(board, &trunk)
            } else {
                Ok(())
            }
        }
    }
}

/// Names the cards that this merge or commit brought to the local trunk, ahead of the remote's.
fn report_unpushed(board: &Board, trunk: &Trunk) -> Result<()> {
    let submitted = board.store.read(|view| view.in_states(&[State::Submitted]))?;
    let unpushed = audit::unpushed(board, trunk, &submitted)?;
    let log = if unpushed.is_empty() {
        None
    } else {
        board.repo.reflog(&format!("refs/heads/{}", trunk.branch))?
    };
    let before = log.and_then(|log| Some(log.iter().nth_back(1)?.new));
    for (card, landing) in unpushed {
        if before.map(|before| board.repo.reaches(before, landing)).transpose()? != Some(true) {
            board.notify(Notice::Unpushed(Box::new(card)));
        }
    }
    Ok(())
}

/// Publishes new events in a process of its own, so that a slow host holds nobody up.
pub(super) fn send_along(board: &Board, link: &Link) -> Result<()> {
    send(board, link, "last-push", PUSH_INTERVAL)
}

/// As [`send_along`], paced by the local file `stamp`. A short lease may ask for a shorter `interval`.
pub(super) fn send(board: &Board, link: &Link, stamp: &str, interval: Seconds) -> Result<()> {
    let last = board.store.load::<Time>(stamp).filter(|&last| last <= board.now);
    if last.is_some_and(|last| board.now.since(last) < interval.min(PUSH_INTERVAL))
        || board.with_syncer(link, |syncer| syncer.unpublished())? == 0
    {
        return Ok(());
    }
    board.store.save(stamp, &board.now)?;
    let log = board.store.dir().join("last-push.log");
    let mut command = Command::new(env::program()?);
    git::clear_repository_env(&mut command).args(["git-hook", "publish"]);
    command.current_dir(board.repo.workdir().unwrap_or(board.repo.git_dir()));
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let mut publish = || {
        let finished =
            command.stderr(File::create(&log)?).spawn()?.wait_timeout(PUSH_WAIT)?.is_some();
        if finished { fs::read_to_string(&log) } else { Ok(String::new()) }
    };
    for line in publish().cannot("send the board")?.lines() {
        board.notify(Notice::Info(line.to_owned()));
    }
    Ok(())
}

/// The process that [`send_along`] starts.
pub fn publish(board: &Board) -> Result<()> {
    let Some(link) = board.shared_link()? else { return Ok(()) };
    let synced = sync::exchange(board, &link, Network::within(PUSH_LIMIT), Depth::CatchUp)?;
    synced.changed.into_iter().for_each(|record| board.notify(Notice::Changed(Box::new(record))));
    if synced.restored {
        board.notify(Notice::Info(format!(
            "{} had lost some of the board's events; they are restored.",
            link.remote
        )));
    }
    Ok(())
}
