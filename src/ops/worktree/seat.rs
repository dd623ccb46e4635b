//! Making a branch and a worktree for a claim.

use std::path::PathBuf;

use super::{PREFIX, tip};
use crate::audit::Trunk;
use crate::error::Result;
use crate::git::{Repo, sha};
use crate::model::{Action, Card, token};
use crate::ops::{Board, Notice, git_hook};
use crate::store::{Author, worktree};

/// A worktree that does not exist yet. It is named first, so that the claim can be its own.
pub struct Seat {
    name: String,
}

impl Seat {
    pub fn new(board: &Board) -> Result<Self> {
        Ok(Self { name: token(&[b"seat", &board.observer()?.entropy]) })
    }

    pub fn author(&self, board: &Board, trunk: Option<&Trunk>) -> Result<Author> {
        Ok(Author {
            worktree: Some(self.name.clone()),
            origin: Some(sha(tip(trunk)?)),
            ..board.observer()?
        })
    }

    /// A branch that no other attempt at the card has used, or may be using in another clone.
    pub fn branch(&self, board: &Board, card: &Card) -> Result<String> {
        // The branch is named before the remote says whose claim stands, if it answers at all.
        let is_shared = board.sharing()?.is_some();
        let (is_alone, mut n) = (!is_shared && card.claim.is_none() && card.attempt.is_none(), 0);
        loop {
            let suffix = if n == 0 && is_alone {
                String::new()
            } else {
                format!("-{}", &token(&[self.name.as_bytes(), &[n]])[..4])
            };
            let branch = format!("{PREFIX}{}{suffix}", card.id);
            if board.repo.branch_tip(&branch)?.is_none() && !path_for(&board.repo, &branch).exists()
            {
                return Ok(branch);
            }
            n = n.wrapping_add(1);
        }
    }

    /// Makes the worktree for a claim that has been won. If that fails, the card is given back.
    pub fn build(self, board: &Board, trunk: Option<&Trunk>, card: &Card) -> Result<PathBuf> {
        let branch = card.claim.as_ref().and_then(|claim| claim.branch.clone()).unwrap_or_default();
        let path = path_for(&board.repo, &branch);
        let build = || {
            // Git's own fetches, and its other `worktree add`s, trip over a half-made worktree.
            let add = || board.repo.add_worktree(&path, &branch, tip(trunk)?);
            let repo = board.store.in_network_turn(add)?;
            worktree::give_name(&repo, &self.name)?;
            board.begin_work(&repo, card, trunk)
        };
        if let Err(error) = build() {
            let release = Action::Release {
                over: card.stamp.clone(),
                reason: Some("its worktree could not be made".into()),
                failed: false,
            };
            board.aside(board.write(|transaction| transaction.push(&card.id, release.clone())));
            if let Some(link) = board.shared_link()? {
                board.aside(git_hook::send_along(board, &link));
            }
            return Err(error);
        }
        let own = card.attempt.as_ref().filter(|attempt| attempt.actor == board.actor());
        let old =
            own.and_then(|attempt| attempt.branch.as_ref()).filter(|old| old.starts_with(PREFIX));
        if let Some(old) = old.map(|old| path_for(&board.repo, old)).filter(|old| old.exists()) {
            board.notify(Notice::Info(format!(
                "Your earlier worktree is still at {}. To go on there instead, run `git board release {1} --force` and `git board start {1}` in it.",
                old.display(),
                card.id
            )));
        }
        Ok(path)
    }
}

/// `board.worktrees`, or else a folder beside the repository.
fn path_for(repo: &Repo, branch: &str) -> PathBuf {
    let common = &repo.main_git_dir();
    let home = if common.ends_with(".git") || common.ends_with(".bare") {
        common.parent().unwrap_or(common)
    } else {
        common
    };
    let folder = repo
        .config("board.worktrees")
        .map_or_else(|| home.with_added_extension("worktrees"), |folder| home.join(folder));
    folder.join(branch.trim_start_matches(PREFIX))
}
