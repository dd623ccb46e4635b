//! The card that a command means when it is given no id.

use super::Board;
use crate::audit::{Outset, Trunk};
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::model::text::{duration, some_of};
use crate::model::{Action, Card, CardId, State};

impl Board {
    /// The cards that this worktree has in hand.
    pub(super) fn held(&self) -> Result<Vec<Card>> {
        self.store.read(|view| view.held_in(self.worktree().as_deref()))
    }

    pub(super) fn holds(&self, card: &Card) -> bool {
        card.state.is_in_hand() && card.is_held_in(self.worktree().as_deref())
    }

    /// The card that `id` or its worktree's branch names, or else the one that this worktree is working on.
    pub(super) fn card_or_held(&self, id: Option<&str>) -> Result<Card> {
        if let Some(id) = id {
            return self.card(super::worktree::card_of(id).unwrap_or(id));
        }
        let (mut active, submitted): (Vec<_>, Vec<_>) =
            self.held()?.into_iter().partition(|card| card.state == State::Started);
        if !submitted.is_empty() {
            // A card that is past `started` counts while its branch is checked out, or there is no other.
            let branch = self.repo.head()?.branch;
            let is_here =
                |card: &Card| card.claim.as_ref().is_some_and(|claim| claim.branch == branch);
            if active.is_empty() && !submitted.iter().any(is_here) {
                active = submitted;
            } else if !active.iter().any(is_here) {
                active.extend(submitted.into_iter().filter(is_here));
            }
        }
        if active.len() > 1 {
            let ids = some_of(active.iter().map(|card| &card.id));
            return Err(Error::new(
                Code::AmbiguousCard,
                format!("this worktree holds several cards: {ids}"),
            )
            .hint("name one by its id"));
        }
        active.pop().map_or_else(|| Err(self.nothing_held()?), Ok)
    }

    /// As [`Self::card_or_held`], but with nothing held, the card that this worktree had last.
    pub(super) fn card_or_last(&self, id: Option<&str>) -> Result<Card> {
        match self.card_or_held(id) {
            Err(error) if error.code == Code::NoCardHeld => self.last_card()?.ok_or(error),
            found => found,
        }
    }

    fn last_card(&self) -> Result<Option<Card>> {
        let last = self
            .worktree()
            .and_then(|name| self.store.load::<CardId>(&format!("worktrees/{name}")));
        Ok(last.map(|id| self.store.read(|view| view.card(&id))).transpose()?.flatten())
    }

    /// Notes, in this clone, that the worktree `repo` has claimed a card.
    pub(super) fn begin_work(&self, repo: &Repo, card: &Card, trunk: Option<&Trunk>) -> Result<()> {
        let Some(claim) = &card.claim else { return Ok(()) };
        Outset::record(repo, &self.store, &card.id, claim, trunk)?;
        self.store
            .save(&format!("worktrees/{}", claim.worktree.as_deref().unwrap_or_default()), &card.id)
    }

    /// Says what became of this worktree's last claim.
    fn nothing_held(&self) -> Result<Error> {
        let none = Error::new(Code::NoCardHeld, "this worktree holds no card")
            .hint("name one by its id, or take one with `git board start --next`");
        let Some(card) = self.last_card()? else { return Ok(self.absence().unwrap_or(none)) };
        Ok(match card.state {
            State::Started | State::Submitted => self.taken(&card),
            state => {
                Error { message: format!("{none}; its last, {}, is {state}", card.id), ..none }
            }
        })
    }

    /// The refusal to touch a card that somebody else holds.
    pub(super) fn taken(&self, card: &Card) -> Error {
        let place = if self.holds(card) { "this" } else { "another" };
        let lease = card
            .expires()
            .map_or(String::new(), |end| format!(", for {} more", duration(end.since(self.now))));
        Error::new(
            Code::Claimed,
            format!("{} is {} in {place} worktree{lease}", card.id, card.standing()),
        )
        .hint(match self.last_card() {
            Ok(Some(last)) if last.id == card.id && !self.holds(card) && card.attempt.is_some() => {
                format!("this worktree's claim is gone; its commits are kept on their branch, which `git board note {} TEXT` can point the new holder to", card.id)
            }
            _ => "`git board ready` lists the cards that are free".into(),
        })
    }

    /// This worktree's recent events that lost a race.
    pub(super) fn losses(&self) -> Result<Vec<crate::store::Record>> {
        const RECENT: crate::model::Seconds = crate::model::Seconds::hours(48);
        let mut lost = self.store.read(|view| view.displaced())?;
        lost.retain(|record| {
            record.event.worktree.is_some()
                && record.event.worktree == self.worktree()
                && self.now.since(record.event.at) < RECENT
                && super::board::is_somebodys_loss(record)
                && !matches!(record.event.action, Action::Submit(_))
        });
        Ok(lost)
    }
}
