//! The tools' arguments, from which their schemas are derived.
//!
//! The comment on a field is its description in the schema, and so is in an agent's context on every
//! turn. A field whose name says enough has none.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::Card;

/// Cards or events in one answer, at most.
pub const MOST_ITEMS: usize = 100;

/// A tool's own arguments, and the one that every tool takes.
#[derive(Deserialize, JsonSchema)]
pub struct Call<T> {
    #[serde(flatten)]
    pub arguments: T,
    /// The worktree you work in, if not the server's
    pub cwd: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
pub struct OneCard {
    /// A card's id; defaults to the one claimed
    pub id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Add {
    pub title: String,
    pub body: Option<String>,
    /// 0 is highest
    #[schemars(range(max = Card::LOWEST_PRIORITY))]
    pub priority: Option<u8>,
    #[serde(default)]
    pub labels: Vec<String>,
    /// Ids of cards that it waits for
    #[serde(default)]
    pub after: Vec<String>,
    /// Id of the card that it is part of
    pub parent: Option<String>,
    /// Globs of the files that it may touch
    #[serde(default)]
    pub scope: Vec<String>,
    /// Each may end in [gate: NAME] or [test: NAME]
    #[serde(default)]
    pub criteria: Vec<String>,
    pub workflow: Option<String>,
    /// The branch to land on, if not the trunk
    pub target: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Ready {
    #[serde(default)]
    pub labels: Vec<String>,
    #[schemars(range(min = 1, max = MOST_ITEMS))]
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Words to search for
    pub query: Option<String>,
    #[serde(default)]
    pub labels: Vec<String>,
    #[schemars(range(min = 1, max = MOST_ITEMS))]
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Show {
    /// A card's id; defaults to the one claimed
    pub id: Option<String>,
    #[schemars(range(min = 1, max = MOST_ITEMS))]
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Start {
    /// A card's id
    pub id: Option<String>,
    /// Stands in for a workflow's planning steps
    pub plan: Option<String>,
    /// Make a new worktree; pass its path as cwd from then on
    #[serde(default)]
    pub worktree: bool,
    /// Begin on top of the card's submitted blocker
    #[serde(default)]
    pub stack: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct Done {
    /// A card's id; defaults to the one claimed
    pub id: Option<String>,
    /// This is one delivery of several, and not the last
    #[serde(default)]
    pub more: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct Note {
    pub text: String,
    /// A card's id; defaults to the one claimed
    pub id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Ask {
    pub text: String,
    /// A card's id; defaults to the one claimed
    pub id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Answer {
    pub id: String,
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Run {
    pub gate: Option<String>,
    /// A card's id; defaults to the one claimed
    pub id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Output {
    pub event: Option<String>,
    /// A card's id; defaults to the one claimed
    pub id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Step {
    /// A card's id; defaults to the one claimed
    pub id: Option<String>,
    /// Run the step's gates and go on
    #[serde(default)]
    pub next: bool,
    /// An earlier step to return to
    pub back: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Release {
    pub reason: String,
    /// A card's id; defaults to the one claimed
    pub id: Option<String>,
    /// The try failed, and reason is its error
    #[serde(default)]
    pub failed: bool,
}
