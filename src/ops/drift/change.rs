//! Which change the checks look at.

use std::collections::HashSet;

use crate::attribution::WorkFinder;
use crate::error::{Code, Error, Result};
use crate::git::diff::File;
use crate::git::{Edit, Oid, WorktreeStatus, oid, sha};
use crate::model::RepoPath;
use crate::model::policy::Policy;
use crate::model::{Card, Sha, Work};
use crate::ops::{Board, gates};

/// The change that the checks look at: the commits from `base` to `head`, and perhaps uncommitted
/// files on top of them.
#[derive(Default)]
pub(super) struct CheckedChange {
    pub base: Option<Oid>,
    pub head: Option<Oid>,
    edits: Vec<Edit>,
    /// What is not committed, if this worktree's files count.
    status: Option<WorktreeStatus>,
}

/// The card's work as this clone finds it, or failing that, as the board last recorded it.
fn found_or_recorded_work(board: &Board, card: &Card) -> Result<Work> {
    board.store.read(|view| {
        let found = WorkFinder::new(&board.project, view).work(card);
        let recorded = card.subject().map(|id| view.work(id)).transpose()?.flatten();
        found.or_else(|error| recorded.ok_or(error))
    })
}

fn nothing_to_check(board: &Board, card: &Card) -> Error {
    let id = &card.id;
    let state = card.clone().at(board.now()).state_in_words();
    let message = format!("nothing to check: {id} is {state}, with no commits in this clone");
    Error::new(Code::NoWork, message)
        .hint(format!("`git board check A..B --card {id}` checks a range by its rules"))
}

impl CheckedChange {
    fn between(board: &Board, base: Option<Oid>, head: Option<Oid>) -> Result<Self> {
        let edits =
            head.map(|head| board.project.repo.diff(base, head)).transpose()?.unwrap_or_default();
        Ok(Self { base, head, edits, status: None })
    }

    pub fn of_work(board: &Board, work: &Work) -> Result<Self> {
        let mut change = Self::between(board, work.base.as_ref().map(oid), Some(oid(&work.head)))?;
        if work.mixed {
            // Other cards' commits lie in between, so keep only the files that this card's touch.
            let repo = &board.project.repo;
            let mut own = HashSet::new();
            for commit in &work.commits {
                let commit = repo.commit(oid(&commit.sha))?;
                own.extend(
                    repo.diff(commit.parent(), commit.id)?.into_iter().map(|edit| edit.path),
                );
            }
            change.edits.retain(|edit| own.contains(&edit.path));
        }
        Ok(change)
    }

    /// What `B` adds to `A`, from where they parted.
    pub fn of_range(board: &Board, range: &str) -> Result<Self> {
        let (from, to) = range.split_once("...").or(range.split_once("..")).unwrap_or((range, ""));
        let commit = |name: &str| {
            board.project.repo.commit_named(if name.is_empty() { "HEAD" } else { name })
        };
        let from = commit(from)?;
        let to = commit(to)?;
        let base = board.project.repo.merge_base(from, to)?.ok_or_else(|| {
            Error::new(
                Code::CannotTell,
                format!("the ends of {range} share no commit in this clone"),
            )
            .hint("in a shallow clone, run `git fetch --unshallow`")
        })?;
        Self::between(board, Some(base), Some(to))
    }

    /// A card's work so far, or without one, all that this worktree has and the trunk lacks.
    pub fn so_far(board: &Board, policy: &Policy, card: Option<&Card>) -> Result<Self> {
        let repo = &board.project.repo;
        let trunk = board.project.trunk()?;
        let head = repo.head()?.commit;
        let is_here = card.map_or(Ok(true), |card| super::here::is_here(board, card))?;
        let mut change = if let Some(card) = card
            && trunk.is_some()
        {
            match found_or_recorded_work(board, card) {
                Ok(work) => Self::of_work(board, &work)?,
                Err(error) if error.code != Code::NoWork => return Err(error),
                Err(_) if is_here => Self { base: head, head, ..Self::default() },
                Err(_) => return Err(nothing_to_check(board, card)),
            }
        } else {
            let fork = match head.zip(trunk.and_then(|trunk| trunk.tip)) {
                Some((head, tip)) => repo.merge_base(head, tip)?,
                None => None,
            };
            Self::between(board, fork.or(head), head)?
        };
        if is_here {
            change.status = Some(gates::status(policy, repo)?);
        }
        Ok(change)
    }

    pub fn files(&self, board: &Board, wants: impl Fn(&RepoPath) -> bool) -> Result<Vec<File>> {
        let status = self.status.as_ref();
        board.project.repo.changed_files(
            self.base,
            &self.edits,
            status.unwrap_or(&WorktreeStatus::default()),
            wants,
        )
    }

    /// The paths that changed after the commit `since`, less those that only the trunk changed.
    pub fn paths_since(&self, board: &Board, since: Option<Oid>) -> Result<Vec<RepoPath>> {
        let repo = &board.project.repo;
        let clean = WorktreeStatus::default();
        let (base, edits) = match since.zip(self.head) {
            Some((since, head)) => {
                let fork =
                    self.base.map(|base| repo.merge_base(base, since)).transpose()?.flatten();
                let earlier = repo.diff(fork, since)?;
                let own: HashSet<_> =
                    earlier.iter().chain(&self.edits).map(|edit| &edit.path).collect();
                let mut edits = repo.diff(Some(since), head)?;
                edits.retain(|edit| own.contains(&edit.path));
                (Some(since), edits)
            }
            None => (self.base, self.edits.clone()),
        };
        let files =
            repo.changed_files(base, &edits, self.status.as_ref().unwrap_or(&clean), |_| false)?;
        Ok(files.into_iter().map(|file| file.path).collect())
    }

    /// The tree that a run on this change would name.
    pub fn tree(&self, board: &Board) -> Result<Option<Sha>> {
        Ok(match (&self.status, self.head) {
            (Some(status), _) => Some(sha(board.project.repo.working_tree(status)?)),
            (None, Some(head)) => Some(sha(board.project.repo.commit(head)?.tree)),
            (None, None) => None,
        })
    }
}
