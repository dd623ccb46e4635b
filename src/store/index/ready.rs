//! Which cards are ready, and what the others wait for.

use std::ops::Range;

use rusqlite::params_from_iter;

use super::filter::{Order, Selection};
use super::labels::AVAILABLE;
use super::view::{card, id_and_state, sql_limit, state_list};
use super::{CardList, CardSet, Filter, Listed, View};
use crate::error::Result;
use crate::model::rules::readiness::{self, Neighbours};
use crate::model::summary::Summary;
use crate::model::{Card, CardId, Source, State, Time};
use crate::store::local::cache;

const READY: Order = Order {
    columns: "turn, unblocks, n, available",
    index_of_cards: "INDEXED BY cards_ready",
    index_of_labels: "INDEXED BY labels_ready",
};

fn select(filter: &Filter, now: Time) -> Selection {
    filter.select(&READY, &format!("available NOT NULL AND available <= {}", now.0), now)
}

/// The query for ready cards: by their turn, then by how many cards wait for them, then by age.
pub(super) fn query(columns: &str, filter: &Filter, now: Time) -> Selection {
    let Selection { sql, params } = select(filter, now);
    Selection { sql: format!("SELECT {columns} {sql} ORDER BY turn, unblocks DESC, n"), params }
}

fn unfinished() -> String {
    state_list(State::ALL.iter().copied().filter(|state| !state.is_finished()))
}

impl View<'_> {
    /// The cards that `card` waits for, with their states as stored.
    pub fn neighbours(&self, card: &Card) -> Result<Neighbours> {
        let mut blockers = Vec::new();
        for blocker in &card.after {
            let sql = "SELECT id, state FROM cards WHERE id = ?";
            blockers.extend(self.one(sql, [blocker.as_str()], id_and_state)?);
        }
        Ok(Neighbours { blockers, parts: self.parts(&card.id)? })
    }

    /// A card's children with their states as stored, oldest first.
    pub fn parts(&self, id: &CardId) -> Result<Vec<(CardId, State)>> {
        let sql = "SELECT id, state FROM links JOIN cards USING (n) WHERE target = ? ORDER BY n";
        self.all(sql, [CardSet::PartsOf(id).key()], id_and_state)
    }

    /// Stores when a card is ready and how many cards wait for it, after it or a neighbour changed.
    pub(super) fn update_readiness(&self, card: &Card) -> Result<()> {
        // Whether a plan closes this card may have changed, so the plan is followed again.
        if let Some(source) = &card.source
            && Source::is_plan(&source.from)
            && card.claim.is_none()
        {
            self.forget(&cache::plans_followed())?;
            self.forget(&cache::plan_followed(&source.from))?;
        }
        let available = match readiness::ready_alone_from(card) {
            Some(_) => readiness::of(card, self.neighbours(card)?).ready_from(),
            None => None,
        };
        let mut waiting = 0;
        if available.is_some() {
            let sql = format!(
                "SELECT count(*) FROM links JOIN cards USING (n)
                 WHERE target = ? AND +state IN ({})",
                unfinished()
            );
            waiting = self.count(&sql, [CardSet::WaitingFor(&card.id).key()])?;
        }
        self.set_available(&card.id, available.map(|from| from.0), waiting as i64)
    }

    /// Stores when a card is ready and how many wait for it, and updates the count of available
    /// cards.
    pub(super) fn set_available(
        &self,
        id: &CardId,
        available: Option<i64>,
        unblocks: i64,
    ) -> Result<()> {
        let sql = "SELECT n, available, unblocks FROM cards WHERE id = ?";
        let old: Option<(i64, Option<i64>, i64)> =
            self.one(sql, [id.as_str()], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        let Some((n, was, _)) = old.filter(|old| (old.1, old.2) != (available, unblocks)) else {
            return Ok(());
        };
        let sql = "UPDATE cards SET available = ?, unblocks = ? WHERE n = ?";
        self.run(sql, (available, unblocks, n))?;
        let gained = i64::from(available.is_some()) - i64::from(was.is_some());
        self.set_available_under_labels(n, available, unblocks, gained)?;
        self.add_to_count(AVAILABLE, gained)
    }

    /// Adds to a row of `counts`.
    pub(super) fn add_to_count(&self, row: u8, change: i64) -> Result<()> {
        let sql = "INSERT INTO counts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET cards = cards + ?2";
        if change == 0 { Ok(()) } else { self.run(sql, (row, change)).map(drop) }
    }

    /// The ready cards at some places of that order, as stored: an expired claim is still a claim.
    pub fn ready_stored(
        &self,
        filter: &Filter,
        places: Range<usize>,
        now: Time,
    ) -> Result<Vec<Card>> {
        let Selection { sql, params } = query("json", filter, now);
        let sql = format!("{sql} LIMIT {} OFFSET {}", places.len(), places.start);
        self.all(&sql, params_from_iter(&params), card)
    }

    pub fn ready(
        &self,
        filter: &Filter,
        limit: Option<usize>,
        now: Time,
    ) -> Result<CardList<Summary>> {
        let Selection { sql, params } = query(Summary::COLUMNS, filter, now);
        let sql = format!("{sql} LIMIT {}", sql_limit(limit));
        let cards = self.all(&sql, params_from_iter(&params), |row| Summary::read(row, now))?;
        let total =
            if Some(cards.len()) == limit { self.count_ready(filter, now)? } else { cards.len() };
        Ok(CardList { cards, total })
    }

    pub fn count_ready(&self, filter: &Filter, now: Time) -> Result<usize> {
        if !filter.is_counted() {
            return self.count_selected(select(filter, now));
        }
        let available = if filter.labels.is_empty() {
            self.count("SELECT cards FROM counts WHERE state = ?", [AVAILABLE])?
        } else {
            self.count_available(&filter.labels, &filter.priorities)?
        };
        let is_later = format!("available > 0 AND available > {}", now.0);
        let later = self.count_selected(filter.select_few("cards_later", &is_later, now))?;
        Ok(available.saturating_sub(later))
    }

    /// Started cards whose last sign of life is dated after `time`.
    pub fn alive_after(&self, time: Time) -> Result<Vec<Card>> {
        let sql = "SELECT json FROM cards WHERE state = ? AND alive > ?";
        self.all(sql, (State::Started as u8, time.0), card)
    }

    /// Started cards whose leases ran out after `after`, and by `now`.
    pub fn lapsed(&self, after: Time, now: Time) -> Result<Vec<Card>> {
        self.all(
            "SELECT json FROM cards WHERE state = ? AND expires > ? AND expires <= ?",
            (State::Started as u8, after.0, now.0),
            card,
        )
    }
}
