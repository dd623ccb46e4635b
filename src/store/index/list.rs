//! Lists of cards: filtered and counted.

use std::collections::HashMap;

use rusqlite::{Row, params_from_iter};
use serde::Serialize;
use serde_json::value::RawValue;

use super::filter::{Filter, Order, STARTED, Selection};
use super::view::{card, sql_limit};
use super::{View, from_json, to_json};
use crate::error::Result;
use crate::model::summary::{NotReady, Summary};
use crate::model::{CurrentCard, State, Time};

const IN_ORDER: Order = Order {
    columns: "state, rank, n",
    index_of_cards: "INDEXED BY cards_in_order",
    index_of_labels: "INDEXED BY labels_in_order",
};

/// The first cards of a list, and the length of the whole.
#[derive(Debug, Serialize)]
pub struct CardList<T = CurrentCard> {
    pub cards: Vec<T>,
    pub total: usize,
}

/// What a list can hold: whole cards, or their summaries, which are much quicker to read.
pub trait Listed: Sized {
    const COLUMNS: &str;

    /// The card in a row of those columns, as users see it at `now`.
    fn read(row: &Row<'_>, now: Time) -> Result<Self>;
}

impl Listed for CurrentCard {
    const COLUMNS: &str = "json";

    fn read(row: &Row<'_>, now: Time) -> Result<Self> {
        Ok(card(row)?.at(now))
    }
}

/// The columns of a summary's row that say what time and other cards have done to it.
struct Timing {
    is_open: bool,
    expires: Option<Time>,
    alive: Option<Time>,
    available: Option<Time>,
}

impl Timing {
    fn read(row: &Row<'_>) -> Result<Self> {
        let time = |column| row.get::<_, Option<i64>>(column).map(|time| time.map(Time));
        let is_open = row.get::<_, u8>(1)? == State::Open as u8;
        Ok(Self { is_open, expires: time(2)?, alive: time(3)?, available: time(4)? })
    }

    fn is_ready(&self, now: Time) -> bool {
        self.available.is_some_and(|from| from <= now)
    }

    fn changes_summary(&self, now: Time) -> bool {
        self.expires.is_some() || self.is_open && !self.is_ready(now)
    }
}

/// A summary's JSON, for printing as it is.
impl Listed for Box<RawValue> {
    const COLUMNS: &str = Summary::COLUMNS;

    fn read(row: &Row<'_>, now: Time) -> Result<Self> {
        if Timing::read(row)?.changes_summary(now) {
            return from_json(&to_json(&Summary::read(row, now)?)?);
        }
        from_json(row.get_ref(0)?.as_bytes()?)
    }
}

impl Listed for Summary {
    const COLUMNS: &str = "summary, state, expires, alive, available";

    fn read(row: &Row<'_>, now: Time) -> Result<Self> {
        let mut summary: Self = from_json(row.get_ref(0)?.as_bytes()?)?;
        let timing = Timing::read(row)?;
        if !timing.changes_summary(now) {
            return Ok(summary);
        }
        if timing.expires.is_some_and(|end| end > now) {
            summary.not_ready = None;
            summary.silent = timing.alive.map(|alive| now.since(alive)).filter(|span| span.0 >= 60);
            return Ok(summary);
        }
        summary.state = State::Open;
        summary.owner = None;
        if !timing.is_ready(now) {
            let why =
                if timing.available.is_some() { NotReady::Deferred } else { NotReady::Blocked };
            summary.not_ready.get_or_insert(why);
        }
        Ok(summary)
    }
}

/// The query for the first cards of a list, and its parameters.
pub(super) fn query(columns: &str, filter: &Filter, limit: Option<usize>, now: Time) -> Selection {
    let Selection { sql, params } = filter.select(&IN_ORDER, &filter.states(now), now);
    let sql = format!("SELECT {columns} {sql} ORDER BY state, rank, n LIMIT {}", sql_limit(limit));
    Selection { sql, params }
}

impl View<'_> {
    /// How many cards are in each state at `now`.
    pub fn counts(&self, now: Time) -> Result<Vec<(State, usize)>> {
        let stored: HashMap<u8, u32> = self
            .all("SELECT state, cards FROM counts", [], |row| Ok((row.get(0)?, row.get(1)?)))?
            .into_iter()
            .collect();
        let expired = self.count(
            "SELECT count(*) FROM cards WHERE state = ? AND expires <= ?",
            (STARTED, now.0),
        )?;
        let count = |state: State| {
            let stored = stored.get(&(state as u8)).map_or(0, |&cards| cards as usize);
            match state {
                State::Started => stored.saturating_sub(expired),
                State::Open => stored + expired,
                _ => stored,
            }
        };
        Ok(State::ALL.iter().map(|&state| (state, count(state))).collect())
    }

    /// How many cards are stored in a state.
    pub fn stored_in(&self, state: State) -> Result<usize> {
        self.count("SELECT cards FROM counts WHERE state = ?", [state as u8])
    }

    /// Cards by state, then by priority and age; finished ones newest first.
    pub fn list<T: Listed>(
        &self,
        filter: &Filter,
        limit: Option<usize>,
        now: Time,
    ) -> Result<CardList<T>> {
        let counted = filter.is_counted() && !filter.labels.is_empty() && limit.is_some();
        let known_total = counted.then(|| self.count_listed(filter, now)).transpose()?;
        // The search for cards with several labels can end at the last that there is.
        let most = known_total.map_or(limit, |total| limit.min(Some(total)));
        let Selection { sql, params } = query(T::COLUMNS, filter, most, now);
        let cards = self.all(&sql, params_from_iter(&params), |row| T::read(row, now))?;
        let total = match known_total {
            Some(total) => total,
            None if Some(cards.len()) == limit => self.count_listed(filter, now)?,
            None => cards.len(),
        };
        Ok(CardList { cards, total })
    }

    fn count_listed(&self, filter: &Filter, now: Time) -> Result<usize> {
        let states = filter.states(now);
        if !filter.is_counted() {
            return self.count_selected(filter.select(&IN_ORDER, &states, now));
        }
        if filter.labels.is_empty() {
            let counts = self.counts(now)?;
            return Ok(counts
                .iter()
                .filter(|(state, _)| filter.wants(*state))
                .map(|(_, n)| n)
                .sum());
        }
        // Whether a started card reads as open depends on the time, so those are counted one by one.
        let others =
            State::ALL.iter().copied().filter(|&it| it != State::Started && filter.wants(it));
        let mut total = self.count_labelled(&filter.labels, &filter.priorities, others)?;
        let is_running = match (filter.wants(State::Started), filter.wants(State::Open)) {
            (true, true) => "1".to_owned(),
            (true, false) => format!("expires > {}", now.0),
            (false, true) => format!("expires <= {}", now.0),
            (false, false) => return Ok(total),
        };
        let started = format!("state = {STARTED} AND {is_running}");
        total += self.count_selected(filter.select(&IN_ORDER, &started, now))?;
        Ok(total)
    }

    pub(super) fn count_selected(&self, Selection { sql, params }: Selection) -> Result<usize> {
        self.count(&format!("SELECT count(*) {sql}"), params_from_iter(&params))
    }

    /// The cards whose own events say that they need attention at `now`, most pressing first.
    pub fn needing_attention(&self, limit: usize, now: Time) -> Result<CardList> {
        let sql = "SELECT json FROM cards WHERE concern <= ? ORDER BY concern, n LIMIT ?";
        let cards = self.all(sql, (now.0, limit as i64), |row| CurrentCard::read(row, now))?;
        let total = self.count("SELECT count(*) FROM cards WHERE concern <= ?", [now.0])?;
        Ok(CardList { cards, total })
    }

    /// The submissions that nobody has reviewed, oldest first, apart from those that are
    /// [`Self::needing_attention`].
    pub fn unreviewed(&self, limit: usize, now: Time) -> Result<CardList> {
        const FROM: &str =
            "FROM links JOIN cards USING (n) WHERE target = 'unreviewed ' AND +concern > ?";
        let sql = format!("SELECT json {FROM} ORDER BY n LIMIT ?");
        let cards = self.all(&sql, (now.0, limit as i64), |row| CurrentCard::read(row, now))?;
        Ok(CardList { cards, total: self.count(&format!("SELECT count(*) {FROM}"), [now.0])? })
    }
}
