//! Finding the commits that the index lacks.
//!
//! A commit names only its parents, so a walk cannot be shared out from its tip. But any commit of the
//! log can begin a second walk. To build a new index, another thread takes one from near the middle,
//! and reads from there to the root while this one reads down to it. If the guess is wrong, and this
//! walk never gets there, only that thread's work is wasted.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;

use super::View;
use super::spool::{Spool, SpoolWriter, Spooled};
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::store::log::{LogReader, WalkedCommit, fold_order, is_of_a_board, read_commit};

/// While commits are counted, progress is reported once for this many.
const COMMITS_PER_REPORT: usize = 4096;

#[derive(Default)]
pub(super) struct NewCommits {
    /// In fold order, each with the place of its message if that is in `spool`.
    pub commits: Vec<(WalkedCommit, Option<Spooled>)>,
    pub spool: Option<Spool>,
}

/// A commit that the other thread has read.
struct ReadAhead {
    id: Oid,
    parents: Vec<Oid>,
    message: Option<Spooled>,
}

/// The last position that `tip` shares with the index, and the commits after it.
pub(super) fn find_new_commits(
    tables: View<'_>,
    log: &mut LogReader<'_>,
    tip: Oid,
) -> Result<(i64, NewCommits)> {
    let repo = log.repo;
    let spool = SpoolWriter::new(repo.common_dir());
    let is_long_build = tables.tip()?.is_none() && is_long(log, tip)?;
    let (shared, commits) = match is_long_build.then(|| guess_middle(repo)).flatten() {
        None => walk(tables, log, tip, &spool, |_| None)?,
        Some(middle) => {
            let (sender, receiver) = mpsc::channel();
            let is_over = AtomicBool::new(false);
            let mut older_half = VecDeque::new();
            let read_ahead = |id| {
                if id == middle {
                    older_half = receiver.recv().unwrap_or_default();
                }
                older_half.pop_front_if(|next: &mut ReadAhead| next.id == id)
            };
            let (spool, is_over) = (&spool, &is_over);
            repo.alongside(
                move |repo| drop(sender.send(read_line(repo, middle, spool, is_over))),
                || {
                    let walked = walk(tables, log, tip, spool, read_ahead);
                    is_over.store(true, Relaxed);
                    walked
                },
            )?
        }
    };
    Ok((shared, NewCommits { commits, spool: spool.finish() }))
}

type Walked = (i64, Vec<(WalkedCommit, Option<Spooled>)>);

fn walk(
    tables: View<'_>,
    log: &mut LogReader<'_>,
    tip: Oid,
    spool: &SpoolWriter<'_>,
    mut read_ahead: impl FnMut(Oid) -> Option<ReadAhead>,
) -> Result<Walked> {
    let is_empty = tables.tip()?.is_none();
    let mut shared = 0;
    let mut found = 0;
    let commits = fold_order(tip, |commit| {
        if !is_empty && let Some(position) = tables.position(commit.id)? {
            if commit.is_first_parent && position.is_first_parent {
                shared = position.number;
            }
            if position.number <= shared {
                return Ok(None);
            }
        }
        found += 1;
        if found % COMMITS_PER_REPORT == 0 {
            (log.progress)(0, found);
        }
        if let Some(ReadAhead { parents, message, .. }) = read_ahead(commit.id) {
            return Ok(Some((parents, message)));
        }
        let read = log.get(commit.id)?;
        let message = log.is_full().then(|| spool.add(&read.message)).flatten();
        Ok(Some((read.parents.clone(), message)))
    })?;
    Ok((shared, commits))
}

/// Whether the first-parent line alone is more than `log` keeps.
fn is_long(log: &mut LogReader<'_>, tip: Oid) -> Result<bool> {
    let mut next = Some(tip);
    while let Some(id) = next.filter(|_| !log.is_full()) {
        next = log.get(id)?.parents.first().copied();
    }
    Ok(next.is_some())
}

/// A commit that is probably on the log's first-parent line, and about halfway down it.
fn guess_middle(repo: &Repo) -> Option<Oid> {
    const SAMPLES: usize = 64;
    /// First parents lead from a commit that was merged to those that were published before it.
    const STEPS_TO_THE_LINE: usize = 100;
    let dated = |id| {
        let commit = read_commit(repo, id).ok()?;
        is_of_a_board(&commit.message).then(|| Some((repo.commit(id).ok()?.time, id)))?
    };
    let mut samples: Vec<_> = repo.sample_commits().filter_map(dated).take(SAMPLES).collect();
    samples.sort_unstable();
    let (_, median) = *samples.get(samples.len() / 2)?;
    let first_parent = |&id: &Oid| read_commit(repo, id).ok()?.parents.first().copied();
    std::iter::successors(Some(median), first_parent).nth(STEPS_TO_THE_LINE)
}

/// Reads the first-parent line from `first`, until it ends or the walk `is_over`. A commit that cannot
/// be read ends it too, and the walk then reports that.
fn read_line(
    repo: &Repo,
    first: Oid,
    spool: &SpoolWriter<'_>,
    is_over: &AtomicBool,
) -> VecDeque<ReadAhead> {
    repo.read_sparingly();
    let mut line = VecDeque::new();
    let mut next = Some(first);
    while let Some(id) = next.filter(|_| !is_over.load(Relaxed))
        && let Ok(commit) = read_commit(repo, id)
    {
        next = commit.parents.first().copied();
        line.push_back(ReadAhead {
            id,
            message: spool.add(&commit.message),
            parents: commit.parents,
        });
    }
    line
}
