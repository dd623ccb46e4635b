//! What is on the screen, and reading it again from the board.

use std::collections::HashMap;
use std::mem::discriminant;

use ratatui::widgets::ListState;

use super::overlay::{self, Overlay, OverlayKind};
use super::prompt::Prompt;
use crate::env;
use crate::error::{Error, Result};
use crate::model::{CardId, CurrentCard, Sha, State};
use crate::ops::inbox::Problem;
use crate::ops::overview::{self, Overview, SlotStatus, Tile, Watch};
use crate::ops::{Attention, Board};
use crate::render;
use crate::render::line::Line;

/// How many cards of each column are read at first. Reaching the last one doubles that.
const INITIAL_LIMIT: usize = 100;

/// The scroll position and highlight of one column. Its cards are in [`App::overview`].
pub struct ColumnView {
    /// `None` for the inbox.
    pub state: Option<State>,
    pub total: usize,
    pub list: ListState,
}

/// An entry of a column.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Problem(&'a Problem),
    Attention(&'a Attention),
    Tile(&'a Tile),
}

impl<'a> Item<'a> {
    pub fn card(self) -> Option<&'a CurrentCard> {
        match self {
            Self::Problem(_) => None,
            Self::Attention(Attention { card, .. }) | Self::Tile(Tile { card, .. }) => Some(card),
        }
    }
}

/// The state of the terminal UI.
///
/// It keeps a copy of what it shows, and opens the board anew for each refresh or action, so it
/// has no lock while it waits. Keys change this state, and `draw` renders it.
pub struct App {
    pub overview: Overview,
    pub columns: Vec<ColumnView>,
    /// The index of the column that has the highlight.
    pub current: usize,
    /// The leftmost column on the screen.
    pub first_visible: usize,
    pub filter: String,
    /// What covers the columns, the topmost last.
    pub overlays: Vec<Overlay>,
    pub prompt: Option<Prompt>,
    /// What just happened, until the next key.
    pub message: Vec<Line>,
    pub slots: Vec<SlotStatus>,
    /// The head of the diff that was last shown for each card. A review is of that.
    pub heads_read: HashMap<CardId, Sha>,
    /// The card for which the user's editor is about to be opened.
    pub to_edit: Option<CardId>,
    pub has_quit: bool,
    /// The filter or the limit has changed since the last refresh.
    pub needs_refresh: bool,
    limit: usize,
    watch: Watch,
}

impl App {
    pub fn new(filter: String) -> Result<Self> {
        let (mut board, watch) = overview::open()?;
        let mut app = Self {
            overview: overview::overview(&mut board, &filter.parse()?, INITIAL_LIMIT)?,
            columns: Vec::new(),
            current: 0,
            first_visible: 0,
            filter,
            overlays: Vec::new(),
            prompt: None,
            message: Vec::new(),
            slots: watch.slots(),
            heads_read: HashMap::new(),
            to_edit: None,
            has_quit: false,
            needs_refresh: false,
            limit: INITIAL_LIMIT,
            watch,
        };
        app.rebuild_columns();
        app.leave_empty_column();
        app.show_notices(&board);
        Ok(app)
    }

    pub fn is_stale(&self) -> bool {
        self.needs_refresh || self.watch.is_stale()
    }

    /// Whether the next key must wait, since it would act on what is about to be replaced.
    pub fn is_busy(&self) -> bool {
        self.has_quit
            || self.to_edit.is_some()
            || self.prompt.as_ref().map_or(self.needs_refresh, |prompt| prompt.is_submitted)
    }

    pub fn items(&self, column: &ColumnView) -> Vec<Item<'_>> {
        let Overview { problems, attention, columns, .. } = &self.overview;
        match columns.iter().find(|loaded| Some(loaded.state) == column.state) {
            Some(column) => column.cards.iter().map(Item::Tile).collect(),
            None => problems
                .iter()
                .map(Item::Problem)
                .chain(attention.iter().map(Item::Attention))
                .collect(),
        }
    }

    fn row_of(&self, column: usize, id: &CardId) -> Option<usize> {
        let is_wanted = |item: &Item<'_>| item.card().is_some_and(|card| card.id == *id);
        self.items(&self.columns[column]).iter().position(is_wanted)
    }

    pub fn highlighted(&self) -> Option<Item<'_>> {
        let column = &self.columns[self.current];
        self.items(column).get(column.list.selected()?).copied()
    }

    /// The card that keys act on.
    pub fn card(&self) -> Option<&CurrentCard> {
        match self.overlays.last() {
            Some(overlay) => overlay.card.as_ref(),
            None => self.highlighted()?.card(),
        }
    }

    pub fn open(&mut self, read: impl FnOnce(&mut Board) -> Result<Overlay>) {
        match overview::open().and_then(|(mut board, _)| read(&mut board)) {
            Ok(overlay) => self.show(overlay),
            Err(error) => self.show_error(&error),
        }
    }

    /// Puts an overlay on top, in place of any earlier one of the same sort.
    pub fn show(&mut self, overlay: Overlay) {
        if let OverlayKind::Diff(card, head) = &overlay.kind {
            self.heads_read.insert(card.clone(), head.clone());
        }
        self.overlays.retain(|earlier| discriminant(&earlier.kind) != discriminant(&overlay.kind));
        self.overlays.push(overlay);
    }

    /// Reads the slots again, and returns whether the screen must be drawn anew.
    pub fn follow_slots(&mut self) -> bool {
        let slots = self.watch.slots();
        let has_changed = std::mem::replace(&mut self.slots, slots) != self.slots;
        let shown = self.overlays.last_mut().filter(|overlay| overlay.kind == OverlayKind::Slots);
        let Some(overlay) = shown else { return has_changed };
        overlay.text.replace(overlay::slots(&self.slots, env::now()));
        true
    }

    /// Moves down the overlay or the column, or up if `rows` is negative.
    pub fn move_by(&mut self, rows: isize) {
        if let Some(overlay) = self.overlays.last_mut() {
            overlay.text.top = overlay.text.top.saturating_add_signed(rows);
            return;
        }
        let loaded = self.items(&self.columns[self.current]).len();
        let column = &mut self.columns[self.current];
        let row = column.list.selected().unwrap_or(0).saturating_add_signed(rows);
        column.list.select(Some(row.min(loaded.saturating_sub(1))));
        if row.saturating_add(1) >= loaded && loaded < column.total {
            self.limit *= 2;
            self.needs_refresh = true;
        }
    }

    /// Reads the board again. The highlight stays on its card while that is in its column.
    pub fn refresh(&mut self) {
        if let Err(error) = self.read() {
            self.show_error(&error);
        }
    }

    fn read(&mut self) -> Result<()> {
        self.needs_refresh = false;
        let (mut board, watch) = overview::open()?;
        self.watch = watch;
        let followed = self.highlighted().and_then(Item::card).map(|card| card.id.clone());
        self.overview = overview::overview(&mut board, &self.filter.parse()?, self.limit)?;
        self.rebuild_columns();
        if let Some(row) = followed.and_then(|id| self.row_of(self.current, &id)) {
            self.columns[self.current].list.select(Some(row));
        }
        if self.prompt.as_ref().is_some_and(Prompt::is_filter) {
            self.leave_empty_column();
        }
        for overlay in &mut self.overlays {
            overlay.refresh(&mut board)?;
        }
        self.show_notices(&board);
        Ok(())
    }

    /// Matches the columns to a new overview, and keeps their highlights and scroll positions.
    fn rebuild_columns(&mut self) {
        let Overview { problems, attention, attention_total, columns, .. } = &self.overview;
        let mut sizes = Vec::new();
        if problems.len() + attention_total > 0 {
            sizes.push((None, problems.len() + attention_total, problems.len() + attention.len()));
        }
        sizes.extend(
            columns.iter().map(|column| (Some(column.state), column.total, column.cards.len())),
        );
        let view = |(state, total, loaded): (_, _, usize)| {
            let old = self.columns.iter().find(|column| column.state == state);
            let list = old.map(|column| column.list).unwrap_or_default();
            let row = list.selected().unwrap_or(0).min(loaded.saturating_sub(1));
            ColumnView { state, total, list: list.with_selected(Some(row)) }
        };
        let columns: Vec<_> = sizes.into_iter().map(view).collect();
        let current = self.columns.get(self.current).map(|column| column.state);
        self.current = columns.iter().position(|column| Some(column.state) == current).unwrap_or(0);
        self.columns = columns;
    }

    fn leave_empty_column(&mut self) {
        if self.columns[self.current].total == 0 {
            self.current =
                self.columns.iter().position(|column| column.total > 0).unwrap_or(self.current);
        }
    }

    /// Moves the highlight to a card in the column of its state, if it is loaded.
    pub fn highlight(&mut self, card: &CurrentCard) {
        let Some(column) = self.columns.iter().position(|column| column.state == Some(card.state))
        else {
            return;
        };
        if let Some(row) = self.row_of(column, &card.id) {
            self.current = column;
            self.columns[column].list.select(Some(row));
        }
    }

    pub fn show_error(&mut self, error: &Error) {
        self.message = render::error(error);
    }

    pub fn show_notices(&mut self, board: &Board) {
        const MAX_LINES: usize = 4;
        self.message.extend(board.take_notices().iter().flat_map(render::notice));
        self.message.drain(..self.message.len().saturating_sub(MAX_LINES));
    }
}
