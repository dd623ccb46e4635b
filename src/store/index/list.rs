//! Lists of cards: filtered, counted and searched.

use std::collections::HashMap;

use memchr::memmem::Finder;
use rusqlite::params_from_iter;
use serde::Serialize;

use super::View;
use super::view::{card, state_list};
use crate::error::Result;
use crate::model::text::searchable;
use crate::model::{Card, State, Time};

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
#[derive(Debug, Default, Serialize)]
pub struct Page {
    #[serde(serialize_with = "crate::model::summary::all")]
    pub cards: Vec<Card>,
    pub total: usize,
}

const STARTED: u8 = State::Started as u8;

impl Filter {
    /// The SQL condition for all but the states, and its parameters.
    pub(super) fn details(&self, now: Time) -> (String, Vec<&str>) {
        let (mut sql, mut params) = (String::new(), Vec::new());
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

    fn wants(&self, state: State) -> bool {
        self.states.is_empty() || self.states.contains(&state)
    }

    /// The SQL condition for the states, given that a started card reads as open once it expires.
    fn states(&self, now: Time) -> String {
        let (live, expired) = (self.wants(State::Started), self.wants(State::Open));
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

    /// Cards by state, then by priority and age; finished ones newest first.
    pub fn list(&self, filter: &Filter, limit: Option<usize>, now: Time) -> Result<Page> {
        let (details, params) = filter.details(now);
        let from = format!("FROM cards WHERE {}{details}", filter.states(now));
        let most = limit.map_or(-1, |limit| limit as i64);
        let sql = format!("SELECT json {from} ORDER BY state, rank, n LIMIT {most}");
        let cards = self.all(&sql, params_from_iter(&params), |row| Ok(card(row)?.at(now)))?;
        let total = if Some(cards.len()) != limit {
            cards.len()
        } else if details.is_empty() {
            self.counts(now)?.iter().filter(|(state, _)| filter.wants(*state)).map(|(_, n)| n).sum()
        } else {
            self.count(&format!("SELECT count(*) {from}"), params_from_iter(&params))?
        };
        Ok(Page { cards, total })
    }

    /// The cards that need attention at `now`, most pressing first.
    pub fn concerning(&self, limit: usize, now: Time) -> Result<Page> {
        let sql = "SELECT json FROM cards WHERE concern <= ? ORDER BY concern, n LIMIT ?";
        let cards = self.all(sql, (now.0, limit as i64), |row| Ok(card(row)?.at(now)))?;
        Ok(Page {
            cards,
            total: self.count("SELECT count(*) FROM cards WHERE concern <= ?", [now.0])?,
        })
    }

    /// Cards whose title, body and notes hold all of `words`: title matches first, then newest first.
    pub fn search(&self, words: &[String], limit: Option<usize>, now: Time) -> Result<Page> {
        let words: Vec<_> = words.iter().map(|word| searchable(word)).collect();
        let finders: Vec<_> = words.iter().map(Finder::new).collect();
        // For each card, a bit for each word that it has, and how many of them are in its title.
        let mut hits = HashMap::<i64, (u64, usize)>::new();
        self.all("SELECT text, n, seq FROM texts", [], |row| {
            let text = row.get_ref(0)?.as_bytes()?;
            let (mut has, mut in_title) = (0, 0);
            for (word, at) in
                finders.iter().enumerate().filter_map(|(word, f)| Some((word, f.find(text)?)))
            {
                has |= 1 << word;
                in_title += usize::from(memchr::memchr(0, &text[..at]).is_none());
            }
            if has != 0 {
                let (n, seq): (i64, i64) = (row.get(1)?, row.get(2)?);
                let hit = hits.entry(n).or_default();
                *hit = (hit.0 | has, if n == seq { in_title } else { hit.1 });
            }
            Ok(())
        })?;
        let matches =
            hits.into_iter().filter(|(_, (has, _))| has.count_ones() as usize == words.len());
        let mut ranked: Vec<_> = matches.map(|(n, (_, in_title))| (in_title, n)).collect();
        ranked.sort_unstable_by(|a, b| b.cmp(a));
        let mut cards = Vec::new();
        for (_, n) in ranked.iter().take(limit.unwrap_or(usize::MAX)) {
            cards.extend(
                self.one("SELECT json FROM cards WHERE n = ?", [n], card)?.map(|card| card.at(now)),
            );
        }
        Ok(Page { cards, total: ranked.len() })
    }
}
