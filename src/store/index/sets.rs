//! Sets of cards that the index keeps up to date, so that reading one needs no scan.
//!
//! The table `links` has a row for each member of each set.

use std::collections::BTreeSet;

use super::view::{card, first, sql_limit};
use super::{CardList, View};
use crate::error::Result;
use crate::model::rules::next;
use crate::model::text::searchable;
use crate::model::{Card, CardId, State, Time};

#[derive(Clone, Copy, Debug)]
pub enum CardSet<'a> {
    /// The cards that have any assignee.
    Assigned,
    /// The cards that are assigned to this name, in any case.
    AssignedTo(&'a str),
    /// The cards that have this one as a blocker.
    WaitingFor(&'a CardId),
    PartsOf(&'a CardId),
    /// The cards that came from this plan or tracker.
    FromSource(&'a str),
    /// The cards that have or had work for this branch, which is not the trunk.
    AimedAt(&'a str),
    /// The cards that commands accept this old id or key for.
    Alias(&'a str),
    /// Unfinished cards, of which every cycle must include one.
    MayCloseCycle,
    /// Unfinished cards with an earlier attempt or a stranded submission.
    Attempted,
    /// Started and submitted cards that have a scope.
    InProgressWithScope,
    Unreviewed,
    AwaitingReview,
}

impl CardSet<'_> {
    /// The set's `target` in the table: a word, a space, and its argument if it has one.
    pub(super) fn key(self) -> String {
        match self {
            Self::Assigned => "assigned ".into(),
            Self::AssignedTo(name) => format!("for {}", searchable(name)),
            Self::WaitingFor(id) => format!("after {id}"),
            Self::PartsOf(id) => format!("parent {id}"),
            Self::FromSource(source) => format!("from {source}"),
            Self::AimedAt(branch) => format!("target {branch}"),
            Self::Alias(alias) => format!("was {alias}"),
            Self::MayCloseCycle => "rewired ".into(),
            Self::Attempted => "attempted ".into(),
            Self::InProgressWithScope => "busy ".into(),
            Self::Unreviewed => "unreviewed ".into(),
            Self::AwaitingReview => "reviewable ".into(),
        }
    }
}

/// The keys of the sets that a card is in.
pub(super) fn keys_of(card: &Card) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    let mut add = |set: CardSet<'_>| _ = keys.insert(set.key());
    if let Some(name) = &card.assignee {
        add(CardSet::Assigned);
        add(CardSet::AssignedTo(name));
    }
    card.after.iter().for_each(|blocker| add(CardSet::WaitingFor(blocker)));
    if let Some(parent) = &card.parent {
        add(CardSet::PartsOf(parent));
    }
    if let Some(source) = &card.source {
        add(CardSet::FromSource(&source.from));
        if let Some(alias) = source.alias() {
            add(CardSet::Alias(&alias));
        }
    }
    let delivered = card.deliveries.iter().filter_map(|delivery| delivery.target.as_ref());
    delivered.chain(&card.target).for_each(|branch| add(CardSet::AimedAt(branch)));
    let is_unfinished = !card.state.is_finished();
    // A cycle is closed by an edited link, or by a new card that both waits and is waited for.
    let has_edited_link = card.edits.contains_key("after") || card.edits.contains_key("parent");
    let is_linked_both_ways = card.parent.is_some() && !card.after.is_empty();
    if is_unfinished && (has_edited_link || is_linked_both_ways) {
        add(CardSet::MayCloseCycle);
    }
    if is_unfinished && (card.attempt.is_some() || !card.stranded.is_empty()) {
        add(CardSet::Attempted);
    }
    if matches!(card.state, State::Started | State::Submitted) && !card.scope.is_empty() {
        add(CardSet::InProgressWithScope);
    }
    if next::is_unreviewed(card) {
        add(CardSet::Unreviewed);
    }
    if next::awaits_review(card) {
        add(CardSet::AwaitingReview);
    }
    keys
}

impl View<'_> {
    /// The set's cards, oldest first.
    pub fn cards_in(&self, set: CardSet<'_>) -> Result<Vec<Card>> {
        let sql = "SELECT json FROM links JOIN cards USING (n) WHERE target = ? ORDER BY n";
        self.all(sql, [set.key()], card)
    }

    /// The set's first cards, oldest first, and its size.
    pub fn first_in(&self, set: CardSet<'_>, limit: Option<usize>, now: Time) -> Result<CardList> {
        let sql = "SELECT json FROM links JOIN cards USING (n) WHERE target = ? ORDER BY n LIMIT ?";
        let cards = self.all(sql, (set.key(), sql_limit(limit)), |row| Ok(card(row)?.at(now)))?;
        let total = self.count("SELECT count(*) FROM links WHERE target = ?", [set.key()])?;
        Ok(CardList { cards, total })
    }

    /// The cards that wait for `id`.
    pub fn dependents(&self, id: &CardId) -> Result<Vec<Card>> {
        self.cards_in(CardSet::WaitingFor(id))
    }

    /// A number that changes with each event of the set's cards. It is 0 for an empty set.
    pub fn activity(&self, set: CardSet<'_>) -> Result<usize> {
        let sql = "SELECT coalesce(sum((SELECT max(seq) FROM events WHERE card = cards.id)), 0)
                   FROM links JOIN cards USING (n) WHERE target = ?";
        self.count(sql, [set.key()])
    }

    /// Every plan and tracker that a card came from.
    pub fn sources(&self) -> Result<Vec<String>> {
        self.arguments(CardSet::FromSource(""))
    }

    /// Every branch besides the trunk that a card is aimed at.
    pub fn targets(&self) -> Result<Vec<String>> {
        self.arguments(CardSet::AimedAt(""))
    }

    /// The arguments for which a kind of set has members. `kind` has an empty one.
    fn arguments(&self, kind: CardSet<'_>) -> Result<Vec<String>> {
        // `!` is the character after the space. Each query skips all the cards of one set.
        let sql = "SELECT target FROM links WHERE target > ? AND target < ? LIMIT 1";
        let prefix = kind.key();
        let end = prefix.replace(' ', "!");
        let mut arguments = Vec::new();
        let mut last = prefix.clone();
        while let Some(key) = self.one(sql, [&last, &end], first::<String>)? {
            arguments.push(key[prefix.len()..].to_owned());
            last = key;
        }
        Ok(arguments)
    }
}
