//! The trunk's commits that stand for work which its fingerprints cannot find again.

use std::collections::VecDeque;

use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Oid, Repo, oid};
use crate::landing::{Describer, Differ};
use crate::model::{Fingerprint, Seconds, Work};

/// The most time between the dates of the commits that one rebase makes.
const ONE_REBASE: Seconds = Seconds(60);
const MOST_ADDED_ON_FORGE: usize = 20;

/// The change of a commit that is said to have landed `work`, unless that cannot be so.
pub fn change_of_landing(repo: &Repo, work: &Work, landing: Oid) -> Result<Option<Work>> {
    if repo.commit(landing)?.cut {
        return Err(Error::new(Code::CannotTell, "the landing's parent is not in this clone"));
    }
    if let Some(floor) = work.floor.as_ref().map(oid)
        && repo.commit(floor).is_ok()
        && !touches(repo, work, floor, landing)?
    {
        return Ok(None);
    }
    let differ = Differ::new(repo);
    let describer = Describer::new(repo, &differ);
    match none_if_unknown(rebased_run(repo, &describer, work, landing))?.flatten() {
        Some(run) => describer.own(&run, landing, &[landing]),
        None => describer.commit(landing),
    }
}

/// A forge that merges by rebasing names only the last of the commits that it made. This finds all
/// of them, oldest first: copies of the work's commits, and then any that were added on the forge.
fn rebased_run(
    repo: &Repo,
    describer: &Describer<'_>,
    work: &Work,
    landing: Oid,
) -> Result<Option<Vec<Oid>>> {
    // A copy's neighbouring lines may differ, and so may its hash. Its paths and growth do not.
    let outline = |print: Fingerprint| (print.shape, print.growth);
    let own: Vec<_> = work.commits.iter().filter_map(|commit| commit.print.map(outline)).collect();
    let landed = repo.commit(landing)?.time;
    let mut run = VecDeque::new();
    let mut outlines = VecDeque::new();
    let mut next = Some(landing);
    while let Some(id) = next.filter(|_| run.len() < own.len() + MOST_ADDED_ON_FORGE) {
        let commit = repo.commit(id)?;
        if commit.is_merge() || landed.since(commit.time) > ONE_REBASE {
            break;
        }
        if let Some(change) = describer.commit(id)? {
            run.push_front(id);
            outlines.push_front(outline(change.print));
        }
        if outlines.make_contiguous().starts_with(&own) {
            return Ok((run.len() > 1).then(|| run.into()));
        }
        next = commit.parent();
    }
    Ok(None)
}

/// Whether any file of `work` may differ between two commits.
pub fn touches(repo: &Repo, work: &Work, before: Oid, after: Oid) -> Result<bool> {
    for path in work.files.iter().flat_map(|file| file.paths()) {
        if !path.is_exact() || repo.entry(before, path)? != repo.entry(after, path)? {
            return Ok(true);
        }
    }
    Ok(work.files.is_empty())
}
