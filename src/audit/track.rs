//! Keeping the board level with branches that change after they were submitted.

use std::collections::HashSet;

use super::{Audit, Outset, pin, proof, trunk};
use crate::error::{Code, Result};
use crate::git::{oid, sha};
use crate::model::{Action, Card, State, Submit, Work};
use crate::store::View;

impl Audit<'_> {
    /// Follows the amends, rebases and later commits of every card that this clone submitted.
    pub fn track_submitted(&self) -> Result<()> {
        let mut cards = self.store.read(|view| view.in_states(&[State::Submitted]))?;
        cards.retain(|card| Outset::exists(self.store, &card.id));
        self.track(&cards).map(drop)
    }

    /// Records what has become of the branches of `cards`, and returns those that this changed.
    pub fn track(&self, cards: &[Card]) -> Result<Vec<Card>> {
        let mut changed = Vec::new();
        for card in cards {
            let Some(action) = self.store.read(|view| self.news_of(view, card))? else { continue };
            if let Some(work) = action.work() {
                pin(self.repo, self.store, &card.id, &work.head)?;
            }
            match self
                .store
                .write(&(self.author)()?, |transaction| transaction.push(&card.id, action.clone()))
            {
                Err(error) if error.code == Code::WrongState => {}
                written => changed.push(written?),
            }
        }
        Ok(changed)
    }

    /// The event that would bring a card level with its branch in this clone.
    pub fn news_of(&self, view: &View<'_>, card: &Card) -> Result<Option<Action>> {
        let Some(claim) =
            card.claim.as_ref().filter(|_| matches!(card.state, State::Started | State::Submitted))
        else {
            return Ok(None);
        };
        if let (Some(_), Some(branch)) = (&card.submission, &claim.branch)
            && self.repo.branch_tip(branch)?.is_none_or(|tip| Some(sha(tip)) == claim.head)
        {
            return Ok(None);
        }
        if Outset::load(self.store, card).is_none() {
            return Ok(None);
        }
        let work = match self.finder(view).work(card) {
            Err(error) if matches!(error.code, Code::NoWork | Code::CannotTell) => return Ok(None),
            found => Box::new(found?),
        };
        if Some(&work.head) == claim.head.as_ref() {
            return Ok(None);
        }
        let unsubmitted = |other: &Card| other.id != card.id && other.submission.is_none();
        let held = view.held_in(claim.worktree.as_deref())?;
        let Some(submission) = &card.submission else {
            return Ok((!held.iter().any(unsubmitted))
                .then(|| Action::Progress { claim: claim.id.clone(), work }));
        };
        let Some(submitted) = view.work(&submission.id)? else { return Ok(None) };
        if self.is_rewrite(&submitted, &work)? {
            // A rebase that leaves the change as it was keeps its proof, as a squash on the forge would.
            let proof = if work.print == submitted.print && !submission.unproven {
                Ok(submission.proof.clone())
            } else {
                let policy = trunk::policy(self.repo, Some(self.trunk))?;
                proof::recorded(self.repo, self.store, view, &policy, card, &work)?
            };
            return Ok(Some(Action::Submit(Submit {
                claim: claim.id.clone(),
                follows: Some(submission.id.clone()),
                work: Box::new(Work { told: submitted.told, ..*work }),
                pr: submission.pr,
                unproven: proof.is_err(),
                proof: proof.unwrap_or_default(),
            })));
        }
        // Later commits on the trunk, or on a branch that another card was started on, are the next task's.
        let is_shared = work.branch.as_ref() == Some(&self.trunk.branch)
            || submitted.told
            || held.iter().any(|other| {
                unsubmitted(other) && other.claim.as_ref().is_some_and(|c| c.branch == work.branch)
            });
        Ok((!is_shared).then(|| Action::Progress { claim: claim.id.clone(), work }))
    }

    /// Whether `now` is the `submitted` work amended, rebased or merged with the trunk, with no
    /// commit added and no part dropped.
    fn is_rewrite(&self, submitted: &Work, now: &Work) -> Result<bool> {
        if now.print == submitted.print {
            return Ok(true);
        }
        let paths: HashSet<_> = now.files.iter().flat_map(|file| file.paths()).collect();
        let was_reset = self.repo.reaches(oid(&submitted.head), oid(&now.head)).unwrap_or(false);
        Ok(!was_reset
            && now.commits.len() == submitted.commits.len()
            && submitted.files.iter().all(|file| file.paths().any(|path| paths.contains(path))))
    }
}
