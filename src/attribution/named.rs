//! The work that somebody names with `--commit`.

use std::cmp::Reverse;

use super::claimed_card::non_merges;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::landing::{Describer, Differ};
use crate::model::{Card, Work};
use crate::project::Project;

/// Each of `revisions` is a commit or a range. They may be other cards' commits too.
pub(super) fn named_work(project: &Project, card: &Card, revisions: &[String]) -> Result<Work> {
    let repo = &*project.repo;
    let resolve =
        |revision: &str| repo.commit_named(if revision.is_empty() { "HEAD" } else { revision });
    let mut named = Vec::new();
    for revision in revisions {
        match revision.split_once("..") {
            Some((from, to)) => named.extend(non_merges(repo, &[resolve(to)?], &[resolve(from)?])?),
            None => named.push(resolve(revision)?),
        }
    }
    let Some(head) = repo.newest(&named)? else { return Err(no_work(card, "the range is empty")) };
    let mut own = Vec::new();
    for commit in named {
        if !repo.reaches(head, commit)? {
            return Err(no_work(card, "the commits are not on one branch"));
        }
        // The more commits there are above one, the older it is.
        let depth =
            none_if_unknown(repo.range(&[head], &[commit]))?.map(|above| above.commits.len());
        own.push((Reverse(depth), commit));
    }
    own.sort();
    own.dedup();
    let own: Vec<_> = own.into_iter().map(|(_, commit)| commit).collect();
    let target = project.target(card.target.as_deref())?;
    let work = Describer::new(repo, &Differ::new(repo)).own(&own, head, target.tip.as_slice())?;
    let work = work.ok_or_else(|| no_work(card, "the commits change nothing"))?;
    Ok(Work { branch: repo.head()?.branch, told: true, ..work })
}

pub(super) fn no_work(card: &Card, why: &str) -> Error {
    Error::new(Code::NoWork, format!("nothing to submit for {}: {why}", card.id)).hint(
        "commit the work on the card's branch, \
         or name its commits with `git board done --commit REV`",
    )
}
