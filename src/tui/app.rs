//! What is on the screen, and reading it again from the board.

use ratatui::widgets::ListState;

use super::overlay::{Overlay, OverlayKind};
use super::prompt::Prompt;
use crate::error::{Error, Result};
use crate::model::{CurrentCard, State};
use crate::ops::Board;
use crate::ops::overview::{self, Overview, Watch};
use crate::render;
use crate::render::line::Line;

/// How many cards of each column are read at first. Reaching the last one doubles that.
const INITIAL_LIMIT: usize = 100;

/// The scroll position and highlight of one column. Its cards are in [`App::overview`].
pub struct ColumnView {
    /// `None` for the cards that need attention.
    pub state: Option<State>,
    pub total: usize,
    pub list: ListState,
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
            || self.prompt.as_ref().map_or(self.needs_refresh, |prompt| prompt.is_submitted)
    }

    pub fn cards(&self, column: &ColumnView) -> Vec<&CurrentCard> {
        match self.overview.columns.iter().find(|loaded| Some(loaded.state) == column.state) {
            Some(column) => column.cards.iter().map(|tile| &tile.card).collect(),
            None => self.overview.attention.iter().map(|item| &item.card).collect(),
        }
    }

    fn highlighted(&self) -> Option<&CurrentCard> {
        let column = &self.columns[self.current];
        self.cards(column).get(column.list.selected()?).copied()
    }

    /// The card that keys act on.
    pub fn card(&self) -> Option<&CurrentCard> {
        self.overlays.last().map_or_else(|| self.highlighted(), |overlay| overlay.card.as_ref())
    }

    pub fn open(&mut self, kind: OverlayKind) {
        match overview::open().and_then(|(mut board, _)| Overlay::read(&mut board, kind)) {
            Ok(overlay) => self.overlays.push(overlay),
            Err(error) => self.show_error(&error),
        }
    }

    /// Moves down the overlay or the column, or up if `rows` is negative.
    pub fn move_by(&mut self, rows: isize) {
        if let Some(overlay) = self.overlays.last_mut() {
            overlay.top = overlay.top.saturating_add_signed(rows);
            return;
        }
        let loaded = self.cards(&self.columns[self.current]).len();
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
        let followed = self.highlighted().map(|card| card.id.clone());
        self.overview = overview::overview(&mut board, &self.filter.parse()?, self.limit)?;
        self.rebuild_columns();
        let cards = self.cards(&self.columns[self.current]);
        if let Some(row) = cards.iter().position(|card| Some(&card.id) == followed.as_ref()) {
            self.columns[self.current].list.select(Some(row));
        }
        if self.prompt.as_ref().is_some_and(Prompt::is_filter) {
            self.leave_empty_column();
        }
        for overlay in &mut self.overlays {
            *overlay =
                Overlay { top: overlay.top, ..Overlay::read(&mut board, overlay.kind.clone())? };
        }
        self.show_notices(&board);
        Ok(())
    }

    /// Matches the columns to a new overview, and keeps their highlights and scroll positions.
    fn rebuild_columns(&mut self) {
        let Overview { attention, attention_total, columns, .. } = &self.overview;
        let mut sizes = Vec::new();
        if *attention_total > 0 {
            sizes.push((None, *attention_total, attention.len()));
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
        if let Some(row) = self.cards(&self.columns[column]).iter().position(|c| c.id == card.id) {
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
