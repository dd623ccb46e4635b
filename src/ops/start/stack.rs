//! Beginning a card on top of the work that its blocker has submitted.

use crate::error::{Code, Error, Result};
use crate::git::{Oid, oid};
use crate::model::text::some_of;
use crate::model::{Card, CardId, State, Submission};
use crate::ops::{Board, sync};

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
}
