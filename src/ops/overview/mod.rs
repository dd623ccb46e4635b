//! The board at a glance: the data that the terminal UI and the web page share.

mod card;
mod gap;
mod graph;
mod query;
mod watch;

use serde::Serialize;

pub use crate::store::local::SlotStatus;
pub use card::{CardView, Relation, card, card_view};
pub use gap::{LandingWaits, Wait, gap};
pub use graph::{Cluster, Graph, graph};
pub use query::Query;
pub use watch::Watch;

use super::inbox::{Inbox, Problem, inbox};
use super::{Attention, Board};
use crate::error::Result;
use crate::git::Repo;
use crate::model::summary::Summary;
use crate::model::{CurrentCard, State, Time, is_default, summary};
use crate::store::{CardList, Filter, View};
use query::Selection;

/// The columns in the order of the flow, and whether each shows while it is empty.
/// Reverted and landed cards always need attention, so they have no column of their own.
const COLUMNS: [(State, bool); 7] = [
    (State::Open, true),
    (State::Started, true),
    (State::Submitted, true),
    (State::Done, true),
    (State::Held, false),
    (State::Closed, false),
    (State::Dropped, false),
];

/// A card in a column.
#[derive(Debug, Serialize)]
pub struct Tile {
    #[serde(flatten, serialize_with = "summary::one")]
    pub card: CurrentCard,
    /// How many cards it still waits for, if it is open.
    #[serde(skip_serializing_if = "is_default")]
    pub blockers: usize,
    /// A gate whose latest run on it failed.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_gate: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Column {
    pub state: State,
    pub cards: Vec<Tile>,
    pub total: usize,
}

/// The board as columns, at one moment and under one filter.
///
/// Each list has only its first cards, and a total that counts the rest too.
#[derive(Debug, Serialize)]
pub struct Overview {
    /// The name of the repository's folder.
    pub project: String,
    pub now: Time,
    #[serde(skip)]
    pub is_filtered: bool,
    /// The part of the inbox that is about the whole board. No filter or limit applies to it.
    pub problems: Vec<Problem>,
    /// The rest of the inbox. These cards are also in the columns of their states.
    pub attention: Vec<Attention>,
    pub attention_total: usize,
    pub columns: Vec<Column>,
}

impl Overview {
    pub fn is_empty(&self) -> bool {
        self.problems.is_empty()
            && self.attention_total == 0
            && self.columns.iter().all(|column| column.total == 0)
    }
}

/// Opens the board afresh and catches up, with a watch that notices every change from then on.
pub fn open() -> Result<(Board, Watch)> {
    let mut board = Board::discover()?;
    let watch = Watch::new(&board)?;
    board.store.refresh()?;
    board.reload()?;
    board.catch_up();
    Ok((board, watch))
}

/// The first `limit` cards that match `query` in each column.
pub fn overview(board: &mut Board, query: &Query, limit: usize) -> Result<Overview> {
    let now = board.now();
    if query.has_words() {
        // If this fails, the search still works, only more slowly.
        let _ = board.store.prepare_search();
    }
    let (selection, columns) = board.store.read(|view| {
        let selection = query.select(view, now)?;
        let mut columns = Vec::new();
        for (state, shows_when_empty) in COLUMNS {
            let column = column(view, state, &selection, limit, now)?;
            if shows_when_empty || column.total > 0 {
                columns.push(column);
            }
        }
        Ok((selection, columns))
    })?;
    let is_filtered = !query.is_empty();
    // With a filter, the limit applies only after filtering.
    let places = if is_filtered { 0..usize::MAX } else { 0..limit };
    let Inbox { problems, cards: mut attention, cards_total: mut attention_total } =
        inbox(board, places)?;
    if is_filtered {
        selection.retain(&mut attention, |item| &item.card);
        attention_total = attention.len();
        attention.truncate(limit);
    }
    let project = project_name(&board.project.repo);
    Ok(Overview { project, now, is_filtered, problems, attention, attention_total, columns })
}

fn column(
    view: &View<'_>,
    state: State,
    selection: &Selection,
    limit: usize,
    now: Time,
) -> Result<Column> {
    let CardList { cards, total } = match selection {
        Selection::Indexed(filter) => {
            view.list(&Filter { states: vec![state], ..filter.clone() }, Some(limit), now)?
        }
        Selection::Found(found) => {
            let cards = found.iter().filter(|card| card.state == state);
            CardList {
                total: cards.clone().count(),
                cards: load_cards(view, cards.take(limit), now)?,
            }
        }
    };
    let tile = |card: CurrentCard| {
        let blockers = if state == State::Open { view.blockers(&card)?.len() } else { 0 };
        Ok(Tile { failed_gate: card::failed_gate(view, &card)?, card, blockers })
    };
    Ok(Column { state, cards: cards.into_iter().map(tile).collect::<Result<_>>()?, total })
}

/// The cards that some summaries stand for.
fn load_cards<'a>(
    view: &View<'_>,
    summaries: impl Iterator<Item = &'a Summary>,
    now: Time,
) -> Result<Vec<CurrentCard>> {
    let cards = summaries.filter_map(|summary| view.card(&summary.id).transpose());
    cards.map(|card| Ok(card?.at(now))).collect()
}

fn project_name(repo: &Repo) -> String {
    let dir = dunce::canonicalize(repo.common_dir()).unwrap_or_default();
    let name = dir.iter().rfind(|name| *name != ".git").unwrap_or_default();
    name.to_string_lossy().trim_end_matches(".git").to_owned()
}
