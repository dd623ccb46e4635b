//! Making a branch and a worktree for a claim.

use std::path::PathBuf;

use camino::Utf8PathBuf;

use super::branch::{BranchPlan, give_back};
use super::finished::collect_caches;
use super::place::{nested_path_for, path_for};
use crate::attribution::record_baseline;
use crate::checkout::{NewWorktree, add_worktree, set_up_worktree};
use crate::error::Result;
use crate::evidence::Echo;
use crate::git::{Repo, real_path, sha};
use crate::model::{Card, token};
use crate::ops::lookup::BRANCH_PREFIX;
use crate::ops::{Board, Notice, WarnOnError};
use crate::output::shown_path;
use crate::project::Project;
use crate::store::Author;
use crate::store::local::worktree;
use crate::sync::Link;

/// A worktree that does not exist yet. It is named first, so that the claim can be its own.
pub struct PendingWorktree {
    name: String,
}

impl PendingWorktree {
    pub fn new(project: &Project) -> Result<Self> {
        Ok(Self { name: token(&[b"pending worktree", &project.observer()?.entropy]) })
    }

    pub fn author(&self, project: &Project) -> Result<Author> {
        let origin = sha(project.require_trunk_tip()?);
        Ok(Author {
            worktree: Some(worktree::Names::new(self.name.clone())),
            origin: Some(origin),
            ..project.observer()?
        })
    }

    /// A branch that no other attempt at the card has used, or may be using in another clone.
    pub fn branch(&self, project: &Project, card: &Card) -> Result<String> {
        let repo = &project.repo;
        // The branch is named before the remote says whose claim stands, if it answers at all.
        let is_shared =
            Link::find(repo, project.local.name())?.is_some_and(|link| link.is_shared(repo));
        let is_only_attempt = !is_shared && card.claim.is_none() && card.attempt.is_none();
        let mut tries = 0_u8;
        loop {
            let mut branch = format!("{BRANCH_PREFIX}{}", card.id);
            if tries > 0 || !is_only_attempt {
                branch += &format!("-{}", &token(&[self.name.as_bytes(), &[tries]])[..4]);
            }
            if repo.branch_tip(&branch)?.is_none() && !path_for(repo, &branch).exists() {
                return Ok(branch);
            }
            tries = tries.wrapping_add(1);
        }
    }

    /// Makes the worktree for a claim that has been won. If that fails, nothing of it stays, and
    /// the card is given back.
    pub fn create(
        self,
        board: &mut Board,
        card: &Card,
        plan: &BranchPlan,
        echo: Echo,
    ) -> Result<Utf8PathBuf> {
        let made = self.check_out(board, card, plan, echo);
        let path =
            made.inspect_err(|_| give_back(board, card, "its worktree could not be made"))?;
        if let Some(old) = earlier_worktree(&board.project, card).filter(|old| *old != path) {
            board.notify(Notice::Info(format!(
                "Your earlier worktree is still at {}. To go on there instead, \
                 run `git board release {1} --force` and `git board start {1}` in it.",
                old.display(),
                card.id
            )));
        }
        Ok(shown_path(&path))
    }

    fn check_out(
        &self,
        board: &Board,
        card: &Card,
        plan: &BranchPlan,
        echo: Echo,
    ) -> Result<PathBuf> {
        let project = &board.project;
        // The card may be the one that mends an unreadable policy.
        let policy = project.policy().warn_on_error(board).unwrap_or_default();
        let BranchPlan { branch, commit, occupant, is_new } = plan;
        let register = |checkout: &Repo| {
            worktree::give_name(checkout, &self.name)?;
            board.store.read(|view| record_baseline(project, view, checkout, card))
        };
        let nested = board.nests_worktrees.then(|| nested_path_for(&project.repo, branch));
        let mut path = nested.flatten().unwrap_or_else(|| path_for(&project.repo, branch));
        // The card's earlier worktree is warm, and may have changes that were not committed.
        if let Some(occupant) = occupant
            && !occupant.has_other_cards
            && real_path(&occupant.path) == real_path(&path)
        {
            let checkout = Repo::at(&path)?;
            checkout.fast_forward(*commit)?;
            worktree::replace_name(&checkout, &self.name)?;
            register(&checkout)?;
            set_up_worktree(&checkout, &policy.checkout, echo)?;
            return Ok(path);
        }
        if path.exists() {
            path.as_mut_os_string().push(format!("-{}", &self.name[..4]));
        }
        plan.free_branch()?;
        if project.repo.branch_tip(branch)?.is_some_and(|tip| tip != *commit) {
            project.repo.move_branch(branch, *commit)?;
        }
        collect_caches(board, &policy).warn_on_error(board);
        let new = NewWorktree { path: &path, branch, commit: *commit };
        add_worktree(project, &policy.checkout, new, echo, register)?;
        if *is_new {
            project.local.made_branch(branch).save(branch).warn_on_error(board);
        }
        Ok(path)
    }
}

/// The worktree of this actor's last attempt at the card, if it is still there.
fn earlier_worktree(project: &Project, card: &Card) -> Option<PathBuf> {
    let attempt = card.attempt.as_ref().filter(|attempt| attempt.actor == project.actor())?;
    let branch = attempt.branch.as_ref().filter(|branch| branch.starts_with(BRANCH_PREFIX))?;
    Some(path_for(&project.repo, branch)).filter(|path| path.exists())
}
