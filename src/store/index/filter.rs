//! Which cards a list has, as SQL.

use serde_json::json;

use super::CardSet;
use super::view::state_list;
use crate::model::rules::assignment;
use crate::model::{Card, State, Time};

pub(super) const STARTED: u8 = State::Started as u8;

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
    pub assignee: Assignee,
}

/// Whom a card must be assigned to. Names are compared in any case.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Assignee {
    #[default]
    Any,
    Named(String),
    /// Nobody, or one of these.
    NobodyOr(Vec<String>),
}

/// The `FROM` and `WHERE` of a query, and its parameters.
pub(super) struct Selection {
    pub sql: String,
    pub params: Vec<String>,
}

/// An order in which the index has cards: all of them, and those of each label.
pub(super) struct Order {
    /// The columns that `cards` and `labels` both have for it.
    pub columns: &'static str,
    pub index_of_cards: &'static str,
    pub index_of_labels: &'static str,
}

impl Filter {
    /// The cards that pass all but the states, and meet an SQL `condition`. They are read through an
    /// index that has them in `order`.
    pub(super) fn select(&self, order: &Order, condition: &str, now: Time) -> Selection {
        let Order { columns, index_of_cards, index_of_labels } = order;
        let (first, others) = self.labels.split_at(self.labels.len().min(1));
        let tables = if first.is_empty() {
            format!("cards {index_of_cards}")
        } else {
            format!(
                "(SELECT {columns} FROM labels {index_of_labels} WHERE label = ?)
                 CROSS JOIN cards NOT INDEXED USING ({columns})"
            )
        };
        let mut selection =
            Selection { sql: format!("FROM {tables} WHERE {condition}"), params: first.to_vec() };
        self.narrow(&mut selection, others, now);
        selection
    }

    /// As [`Self::select`], for a `condition` that few cards meet, and that has an index of its own.
    pub(super) fn select_few(&self, index: &str, condition: &str, now: Time) -> Selection {
        let sql = format!("FROM cards INDEXED BY {index} WHERE {condition}");
        let mut selection = Selection { sql, params: Vec::new() };
        self.narrow(&mut selection, &self.labels, now);
        selection
    }

    fn narrow(&self, selection: &mut Selection, labels: &[String], now: Time) {
        let Selection { sql, params } = selection;
        for label in labels {
            *sql += " AND EXISTS (SELECT 1 FROM labels WHERE n = cards.n AND label = ?)";
            params.push(label.clone());
        }
        if let Some(owner) = &self.owner {
            *sql += &format!(" AND owner = ? AND (state != {STARTED} OR expires > {})", now.0);
            params.push(owner.clone());
        }
        if !self.priorities.is_empty() {
            let priorities: Vec<_> = self.priorities.iter().map(u8::to_string).collect();
            *sql += &format!(" AND priority IN ({})", priorities.join(","));
        }
        let is_in =
            |sets| format!("EXISTS (SELECT 1 FROM links WHERE target {sets} AND n = cards.n)");
        match &self.assignee {
            Assignee::Any => {}
            Assignee::Named(name) => {
                *sql += &format!(" AND {}", is_in("= ?"));
                params.push(CardSet::AssignedTo(name).key());
            }
            Assignee::NobodyOr(names) => {
                let is_theirs = is_in("IN (SELECT value FROM json_each(?))");
                *sql += &format!(" AND (NOT {} OR {is_theirs})", is_in("= ?"));
                let sets: Vec<_> = names.iter().map(|it| CardSet::AssignedTo(it).key()).collect();
                params.extend([CardSet::Assigned.key(), json!(sets).to_string()]);
            }
        }
    }

    /// Whether the index has counts of the cards that pass, state by state.
    pub(super) fn is_counted(&self) -> bool {
        self.owner.is_none()
            && self.assignee == Assignee::Any
            && (self.priorities.is_empty() || !self.labels.is_empty())
    }

    /// Whether a card has the labels, the priority and the assignee that this asks for.
    pub fn admits(&self, card: &Card) -> bool {
        let is_for = |name: &String| assignment::is_for(card, name);
        let is_assigned_rightly = match &self.assignee {
            Assignee::Any => true,
            Assignee::Named(name) => is_for(name),
            Assignee::NobodyOr(names) => card.assignee.is_none() || names.iter().any(is_for),
        };
        is_assigned_rightly
            && self.labels.iter().all(|label| card.labels.contains(label))
            && (self.priorities.is_empty() || self.priorities.contains(&card.priority))
    }

    pub fn wants(&self, state: State) -> bool {
        self.states.is_empty() || self.states.contains(&state)
    }

    /// The SQL condition for the states, given that a started card reads as open once it expires.
    pub(super) fn states(&self, now: Time) -> String {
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
