//! What the runner is asked to do, and what it tells.

use std::time::Duration;

use serde::Serialize;

use crate::error::Error;
use crate::fleet::agent::Agent;
use crate::fleet::process::Limits;
use crate::model::{CardId, Time};
use crate::ops::report::Report;
use crate::ops::{Attention, Notice};
use crate::store::Assignee;

pub struct Options<'a> {
    pub agent: &'a dyn Agent,
    pub slots: usize,
    pub land: bool,
    pub squash: bool,
    /// Go on waiting when there is nothing to do.
    pub wait: bool,
    /// Only cards with all of these. Cards from a forge are taken only if there is one.
    pub labels: Vec<String>,
    /// Which cards it starts. By default, those of nobody and those of its agent.
    pub assignee: Assignee,
    pub limits: Limits,
    pub budget: Option<u64>,
    pub most_awaiting_review: usize,
    pub reviewer: Option<String>,
    pub notify: Option<String>,
    /// Words a card's report, for the reviewer.
    pub describe_report: fn(&Report) -> String,
    /// Words why a card needs somebody, for `notify`.
    pub describe_attention: fn(&Attention, Time) -> String,
}

/// What a slot is doing.
#[derive(Clone, Debug, Default)]
pub struct SlotLine {
    pub card: Option<(CardId, String)>,
    pub activity: String,
    /// How long it has had the card.
    pub elapsed: Duration,
}

pub enum Update<'a> {
    Notice(Notice),
    Slots(&'a [SlotLine]),
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// Runs of the agent.
    pub runs: usize,
    pub submitted: usize,
    pub landed: usize,
    pub failed_tries: usize,
    pub tokens: u64,
    pub cost: Option<f64>,
    /// Why it took no more cards, unless none was ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    /// How many cards need somebody.
    pub attention_total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip)]
    pub was_interrupted: bool,
}
