//! Beginning a card on top of the work that its blocker has submitted.

use crate::attribution::record_baseline;
use crate::error::{Code, Error, Result};
use crate::git::{Oid, oid};
use crate::model::text::some_of;
use crate::model::{Action, Card, CardId, State, Submission};
use crate::ops::{Board, WarnOnError, sync};

pub struct Stack {
    /// The submitted head that has all the blockers' work.
    pub head: Oid,
    pub blockers: Vec<CardId>,
    /// This worktree must switch to a new branch at `head`.
    pub needs_checkout: bool,
}

/// The submission that has all of a card's work, if that waits to land.
pub(super) fn submitted_head(card: &Card) -> Option<&Submission> {
    card.last_delivery()?.submission.as_ref().filter(|_| card.state == State::Submitted)
}

impl Stack {
    /// None if none of the card's blockers is submitted.
    pub fn find(board: &Board, card: &Card) -> Result<Option<Self>> {
        let repo = &board.project.repo;
        let mut blockers = board.store.read(|view| view.blockers(card))?;
        blockers.retain(|blocker| submitted_head(blocker).is_some());
        if let Some(other) = blockers.iter().find(|blocker| blocker.target != card.target) {
            let message =
                format!("{} and its blocker {} are for different branches", card.id, other.id);
            let hint = "start it without --stack, and cherry-pick what it needs";
            return Err(Error::new(Code::Blocked, message).hint(hint));
        }
        let submissions: Vec<_> = blockers.iter().filter_map(submitted_head).collect();
        let mut heads = Vec::new();
        for submission in &submissions {
            sync::fetch_submission(board, submission)?;
            let head = repo.commit(oid(&submission.head));
            heads.push(
                head.map_err(|error| {
                    error.hint("the blocker's worker must push its branch first")
                })?
                .id,
            );
        }
        let Some(head) = repo.newest(&heads)? else { return Ok(None) };
        if !repo.range(&heads, &[head])?.commits.is_empty() {
            let names = some_of(blockers.iter().map(|blocker| &blocker.id));
            let message = format!(
                "{} waits for {names}, and none of them is stacked on all the others",
                card.id
            );
            return Err(Error::new(Code::Blocked, message).hint("land all but one of them first"));
        }

        // Commits on the blocker's own branch would put its submission out of date.
        let here = repo.head()?;
        let is_blockers_branch = here.branch.is_some()
            && submissions.iter().any(|submission| submission.branch == here.branch);
        let has_head = here.commit.map_or(Ok(false), |commit| repo.reaches(commit, head))?;
        let blockers = blockers.iter().map(|blocker| blocker.id.clone()).collect();
        Ok(Some(Self { head, blockers, needs_checkout: is_blockers_branch || !has_head }))
    }

    /// Switches this worktree to the branch of a claim that has been won. If git refuses, the card is
    /// given back.
    pub fn check_out(&self, board: &mut Board, card: &Card) -> Result<()> {
        let branch = card.claim.as_ref().and_then(|claim| claim.branch.as_deref());
        let is_new_claim = board.project.local.baseline_of(card).is_none();
        let Some(branch) = branch.filter(|_| self.needs_checkout && is_new_claim) else {
            return Ok(());
        };
        if let Err(error) = board.project.repo.switch_to_new(branch, self.head) {
            let reason = Some("its branch could not be checked out".into());
            board
                .append(card, Action::Release { over: card.stamp.clone(), reason, failed: false })
                .warn_on_error(board);
            sync::exchange_in_passing(board).warn_on_error(board);
            return Err(error.hint("commit or stash your changes, or add --worktree"));
        }
        let project = &board.project;
        project.local.made_branch(branch).save(&branch.to_owned())?;
        board.store.read(|view| record_baseline(project, view, &project.repo, card))
    }
}
