//! Lists of cards: filtered and counted.

use std::collections::HashMap;

use rusqlite::{Row, params_from_iter};
use serde::Serialize;
use serde_json::value::RawValue;

use super::view::{card, sql_limit, state_list};
use super::{View, from_json, to_json};
use crate::error::Result;
use crate::model::summary::{NotReady, Summary};
use crate::model::{CurrentCard, State, Time};

/// Which cards to list. An empty field lets every card through.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Any of these.
    pub states: Vec<State>,
    /// All of these.
    pub labels: Vec<String>,
    pub owner: Option<String>,
    /// Any of these.
    pub priorities: Vec<u8>,
}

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

const STARTED: u8 = State::Started as u8;

impl Filter {
    /// The SQL condition for all but the states, and its parameters.
    pub(super) fn details(&self, now: Time) -> (String, Vec<&str>) {
        let mut sql = String::new();
        let mut params = Vec::new();
        for label in &self.labels {
            sql += " AND n IN (SELECT n FROM links WHERE target = 'label ' || ?)";
            params.push(label.as_str());
        }
        if let Some(owner) = &self.owner {
            sql += &format!(" AND owner = ? AND (state != {STARTED} OR expires > {})", now.0);
            params.push(owner);
        }
        if !self.priorities.is_empty() {
            let priorities: Vec<_> = self.priorities.iter().map(u8::to_string).collect();
            sql += &format!(" AND priority IN ({})", priorities.join(","));
        }
        (sql, params)
    }

    /// Whether a card has the labels and the priority that this asks for.
    pub fn admits(&self, card: &crate::model::Card) -> bool {
        self.labels.iter().all(|label| card.labels.contains(label))
            && (self.priorities.is_empty() || self.priorities.contains(&card.priority))
    }

    fn wants(&self, state: State) -> bool {
        self.states.is_empty() || self.states.contains(&state)
    }

    /// The SQL condition for the states, given that a started card reads as open once it expires.
    fn states(&self, now: Time) -> String {
        let live = self.wants(State::Started);
        let expired = self.wants(State::Open);
        let stored =
            State::ALL.iter().copied().filter(|&s| self.wants(s) || s == State::Started && expired);
        let sql = format!("state IN ({})", state_list(stored));
        match (live, expired) {
            (true, false) => format!("{sql} AND (state != {STARTED} OR expires > {})", now.0),
            (false, true) => format!("{sql} AND (state != {STARTED} OR expires <= {})", now.0),
            _ => sql,
        }
    }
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
        let (details, params) = filter.details(now);
        let from = format!("FROM cards WHERE {}{details}", filter.states(now));
        let most = sql_limit(limit);
        let sql = format!("SELECT {} {from} ORDER BY state, rank, n LIMIT {most}", T::COLUMNS);
        let cards = self.all(&sql, params_from_iter(&params), |row| T::read(row, now))?;
        let total = if Some(cards.len()) != limit {
            cards.len()
        } else if details.is_empty() {
            self.counts(now)?.iter().filter(|(state, _)| filter.wants(*state)).map(|(_, n)| n).sum()
        } else {
            self.count(&format!("SELECT count(*) {from}"), params_from_iter(&params))?
        };
        Ok(CardList { cards, total })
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
