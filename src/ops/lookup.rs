//! Finding the card or the event that a command means.

use super::{Board, refusals};
use crate::attribution::WorkFinder;
use crate::error::{Code, Error, Result};
use crate::model::text::some_of;
use crate::model::{Card, EventId, State};
use crate::store::Record;

/// The branches that `start --worktree` makes begin with this.
pub const BRANCH_PREFIX: &str = "card/";

/// The id in the name of a branch that `start --worktree` made.
pub fn card_of_branch(branch: &str) -> Option<&str> {
    branch.strip_prefix(BRANCH_PREFIX)?.get(..10)
}

impl Board {
    /// The card that a prefix of an id names.
    pub(super) fn card(&self, prefix: &str) -> Result<Card> {
        self.store
            .read(|view| view.resolve(prefix))
            .map_err(|error| self.absence().unwrap_or(error))
    }

    pub(super) fn event(&self, id: &str) -> Result<Record> {
        if let Ok(id) = EventId::try_from(id.trim().to_lowercase())
            && let Some(record) = self.store.read(|view| view.event(&id))?
        {
            return Ok(record);
        }
        Err(Error::new(Code::InvalidInput, format!("no event has the id {id:?}"))
            .hint("`git board log --json` lists events with their ids"))
    }

    /// The cards that this worktree has claimed.
    pub(super) fn claimed_here(&self) -> Result<Vec<Card>> {
        self.store.read(|view| self.project.claimed(view))
    }

    /// The card that `id` or its worktree's branch names, or else the one that this worktree is
    /// working on.
    pub(super) fn card_or_claimed(&self, id: Option<&str>) -> Result<Card> {
        if let Some(id) = id {
            return self.card(card_of_branch(id).unwrap_or(id));
        }
        let (mut active, submitted): (Vec<_>, Vec<_>) =
            self.claimed_here()?.into_iter().partition(|card| card.state == State::Started);
        if !submitted.is_empty() {
            // A card that is past `started` counts while its branch is checked out, or there is no
            // other.
            let branch = self.project.repo.head()?.branch;
            let is_here =
                |card: &Card| card.claim.as_ref().is_some_and(|claim| claim.branch == branch);
            if active.is_empty() && !submitted.iter().any(is_here) {
                active = submitted;
            } else if !active.iter().any(is_here) {
                active.extend(submitted.into_iter().filter(is_here));
            }
        }
        if active.len() > 1
            && let Some(card) = self.only_card_on_checked_out_branch(&active)?
        {
            return Ok(card);
        }
        if active.len() > 1 {
            let ids = some_of(active.iter().map(|card| &card.id));
            let message = format!("this worktree has claimed several cards: {ids}");
            return Err(Error::new(Code::AmbiguousCard, message).hint("name one by its id"));
        }
        match active.pop() {
            Some(card) => Ok(card),
            None => Err(self.nothing_claimed()?),
        }
    }

    /// The cards that a command names, each once. With no `ids`, the one that is claimed here.
    ///
    /// A stray word, as from a text that was not quoted, may begin some card's id. So after the
    /// first id, letters alone count only if there are four, or as many as in the first.
    pub fn cards_or_claimed(&self, ids: &[String]) -> Result<Vec<Card>> {
        let mut cards = vec![self.card_or_claimed(ids.first().map(String::as_str))?];
        for id in ids.iter().skip(1) {
            let hint = "a text of several words goes in quotes";
            let card = self.card_or_claimed(Some(id)).map_err(|error| match error.code {
                Code::UnknownCard => error.hint(format!("nothing is changed; {hint}")),
                _ => error,
            })?;
            let is_word = id.len() < ids[0].len().min(4) && id.chars().all(char::is_alphabetic);
            if is_word && card.id.as_str().starts_with(&id.to_lowercase()) {
                let message = format!("{id:?} may be a word, or the start of {}", card.id);
                return Err(
                    Error::new(Code::Usage, message).hint(format!("type more of the id; {hint}"))
                );
            }
            if cards.iter().all(|earlier| earlier.id != card.id) {
                cards.push(card);
            }
        }
        Ok(cards)
    }

    fn only_card_on_checked_out_branch(&self, cards: &[Card]) -> Result<Option<Card>> {
        if self.project.trunk()?.is_none() {
            return Ok(None);
        }
        let checked_out = self.project.repo.head()?.branch;
        let mut here = Vec::new();
        for card in cards {
            if self.store.read(|view| WorkFinder::new(&self.project, view).branch(card))?
                == checked_out
            {
                here.push(card.clone());
            }
        }
        // A card that was started on this branch comes before one that would only follow to it.
        let began_here =
            |card: &Card| card.claim.as_ref().is_some_and(|claim| claim.branch == checked_out);
        if here.iter().any(began_here) {
            here.retain(began_here);
        }
        Ok(here.pop().filter(|_| here.is_empty()))
    }

    /// As [`Self::card_or_claimed`], but with nothing claimed, the card that this worktree had
    /// last.
    pub(super) fn card_or_last(&self, id: Option<&str>) -> Result<Card> {
        match self.card_or_claimed(id) {
            Err(error) if error.code == Code::NoCardClaimed => self.last_card()?.ok_or(error),
            found => found,
        }
    }

    pub(super) fn last_card(&self) -> Result<Option<Card>> {
        match self.project.last_card() {
            Some(id) => self.store.read(|view| view.card(&id)),
            None => Ok(None),
        }
    }

    /// Says what became of this worktree's last claim.
    fn nothing_claimed(&self) -> Result<Error> {
        let none = Error::new(Code::NoCardClaimed, "this worktree has claimed no card")
            .hint("name one by its id, or take one with `git board start --next`");
        let Some(card) = self.last_card()? else { return Ok(self.absence().unwrap_or(none)) };
        Ok(match card.state {
            State::Started | State::Submitted => refusals::claimed(&self.project, &card),
            state => {
                Error { message: format!("{none}; its last, {}, is {state}", card.id), ..none }
            }
        })
    }
}
