//! Moving a worktree up to the trunk.

use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::git::sha;
use crate::model::Sha;
use crate::ops::{Board, sync};

#[derive(Debug, Serialize)]
pub struct Aligned {
    pub base: String,
    pub head: Sha,
    pub moved: bool,
}

/// Fast-forwards this worktree to the trunk or its card's target, or to `base`. It never merges or rebases.
pub fn align(board: &mut Board, base: Option<&str>) -> Result<Aligned> {
    if base.is_none() {
        sync::fetch_in_passing(board)?;
    }
    let repo = &board.project.repo;
    let (base, target) = match base {
        Some(name) => (name.to_owned(), repo.commit_named(name)?),
        None => {
            let aimed = board.card_or_claimed(None).ok().and_then(|card| card.target);
            (
                board.project.target(aimed.as_deref())?.name(),
                board.project.require_target_tip(aimed.as_deref())?,
            )
        }
    };
    if let Some(head) = repo.head()?.commit {
        if repo.reaches(head, target)? {
            return Ok(Aligned { base, head: sha(head), moved: false });
        }
        if !repo.reaches(target, head)? {
            return Err(Error::new(
                Code::Diverged,
                format!("this worktree has commits that {base} lacks, so it cannot fast-forward"),
            )
            .hint(format!(
                "merge or rebase it yourself, or begin afresh with `git switch -c BRANCH {base}`"
            )));
        }
    }
    repo.fast_forward(target).map_err(|error| {
        error.hint("nothing has moved; commit or stash your changes, then try again")
    })?;
    Ok(Aligned { base, head: sha(target), moved: true })
}
