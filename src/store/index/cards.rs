//! Looking up cards.

use super::view::{card, state_list};
use super::{CardSet, View};
use crate::error::{Code, Error, Result};
use crate::model::{Card, CardId, Source, State};
use crate::store::local::worktree::Names;

/// How many cards the error for an ambiguous prefix lists.
const SHOWN: usize = 10;

fn ambiguous(name: &str, found: &[Card]) -> Error {
    let (mut message, hint) = if found.iter().all(|card| card.id.as_str().starts_with(name)) {
        (format!("more than one card's id begins with {name}:"), "type more of the id")
    } else {
        (format!("{name} may mean more than one card:"), "name one by its id")
    };
    for card in found.iter().take(SHOWN) {
        message += &format!("\n  {} {}", card.id, card.title.lines().next().unwrap_or_default());
    }
    if found.len() > SHOWN {
        message += "\n  and more";
    }
    Error::new(Code::AmbiguousCard, message).hint(hint)
}

impl View<'_> {
    pub fn card(&self, id: &CardId) -> Result<Option<Card>> {
        self.one("SELECT json FROM cards WHERE id = ?", [id.as_str()], card)
    }

    /// The first cards whose ids begin with `prefix`. An empty prefix finds none.
    pub fn with_prefix(&self, prefix: &str, limit: usize) -> Result<Vec<Card>> {
        let sql = "SELECT json FROM cards WHERE id >= ?1 AND id < ?1 || '~' AND ?1 != ''
                   ORDER BY id LIMIT ?2";
        self.all(sql, (prefix, limit as i64), card)
    }

    /// The one card that a user means by `name`: a prefix of its id or its alias, in either case.
    pub fn resolve(&self, name: &str) -> Result<Card> {
        let lower = name.trim().to_lowercase();
        let mut found = self.candidates(&lower)?;
        if found.len() > 1 {
            return Err(ambiguous(&lower, &found));
        }
        found.pop().ok_or_else(|| {
            let shown: String = name.chars().take(40).collect();
            Error::new(Code::UnknownCard, format!("no card's id begins with {shown:?}")).hint(
                "find it with `git board list --all` or `git board search`; \
                 `git board sync` brings new cards",
            )
        })
    }

    /// A whole id comes before an alias. An imported card's old id comes before a prefix, and a
    /// plan's key counts the same as a prefix.
    fn candidates(&self, name: &str) -> Result<Vec<Card>> {
        let by_alias = || self.cards_in(CardSet::Alias(name));
        let is_whole_id = CardId::try_from(name.to_owned()).is_ok();
        let mut found = if is_whole_id { Vec::new() } else { by_alias()? };
        let is_planned =
            |card: &Card| card.source.as_ref().is_some_and(|s| Source::is_plan(&s.from));
        if found.iter().all(is_planned) {
            let mut by_prefix = self.with_prefix(name, SHOWN + 1)?;
            by_prefix.retain(|card| !found.contains(card));
            found.extend(by_prefix);
        }
        if found.is_empty() { by_alias() } else { Ok(found) }
    }

    /// The cards that a worktree has claimed, oldest first.
    pub fn claimed_in(&self, worktree: Option<&str>) -> Result<Vec<Card>> {
        self.all("SELECT json FROM cards WHERE holder = ? ORDER BY n", [worktree], card)
    }

    /// The cards that a worktree has claimed under any of its names.
    pub fn claimed_by(&self, names: &Names) -> Result<Vec<Card>> {
        let mut cards = Vec::new();
        for id in names.earlier.keys() {
            cards
                .extend(self.card(id)?.filter(|card| card.state.is_claimed() && names.holds(card)));
        }
        cards.extend(self.claimed_in(Some(&names.current))?);
        Ok(cards)
    }

    /// Everybody who is a card's owner. This reads every card.
    pub fn owners(&self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT owner FROM cards WHERE owner NOT NULL", [], super::view::first)
    }

    /// Every card stored in one of `states`.
    pub fn in_states(&self, states: &[State]) -> Result<Vec<Card>> {
        let states = state_list(states.iter().copied());
        self.all(&format!("SELECT json FROM cards WHERE state IN ({states}) ORDER BY n"), [], card)
    }

    /// The cards that `card` still waits for.
    pub fn blockers(&self, card: &Card) -> Result<Vec<Card>> {
        let blockers = card.after.iter().filter_map(|id| self.card(id).transpose());
        blockers.filter(|found| !found.as_ref().is_ok_and(|card| card.state.unblocks())).collect()
    }

    pub fn cards_logged(&self) -> Result<usize> {
        self.count("SELECT count(*) FROM cards", [])
    }
}
