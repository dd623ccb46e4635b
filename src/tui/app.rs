//! What is on the screen, and reading it again from the board.

use ratatui::widgets::ListState;

use super::act::Prompt;
use super::pages::{Page, Subject};
use crate::error::{Error, Result};
use crate::model::{CurrentCard, State};
use crate::ops::Board;
use crate::ops::overview::{self, Overview, Watch};
use crate::render;
use crate::render::line::Line;

/// How many cards of each column are read at first. Reaching the last one doubles that.
const FIRST: usize = 100;

/// A column on the screen.
pub struct Lane {
    /// `None` for the cards that need attention.
    pub state: Option<State>,
    pub total: usize,
    pub list: ListState,
}

pub struct App {
    pub overview: Overview,
    pub lanes: Vec<Lane>,
    pub lane: usize,
    /// The leftmost lane on the screen.
    pub first_lane: usize,
    pub filter: String,
    /// The pages that cover the columns, the topmost last.
    pub pages: Vec<Page>,
    pub prompt: Option<Prompt>,
    /// What just happened, until the next key.
    pub message: Vec<Line>,
    pub has_quit: bool,
    /// What is asked for has changed since the last refresh.
    pub is_dirty: bool,
    limit: usize,
    watch: Watch,
}

impl App {
    pub fn new(filter: String) -> Result<Self> {
        let (mut board, watch) = overview::open()?;
        let mut app = Self {
            overview: overview::overview(&mut board, &filter.parse()?, FIRST)?,
            lanes: Vec::new(),
            lane: 0,
            first_lane: 0,
            filter,
            pages: Vec::new(),
            prompt: None,
            message: Vec::new(),
            has_quit: false,
            is_dirty: false,
            limit: FIRST,
            watch,
        };
        app.arrange();
        app.leave_empty_lane();
        app.tell_notices(&board);
        Ok(app)
    }

    pub fn is_stale(&self) -> bool {
        self.is_dirty || self.watch.is_stale()
    }

    /// Whether the next key must wait, since it would act on what is about to be replaced.
    pub fn is_busy(&self) -> bool {
        self.has_quit || self.prompt.as_ref().map_or(self.is_dirty, |prompt| prompt.is_sent)
    }

    pub fn cards(&self, lane: &Lane) -> Vec<&CurrentCard> {
        match self.overview.columns.iter().find(|column| Some(column.state) == lane.state) {
            Some(column) => column.cards.iter().map(|tile| &tile.card).collect(),
            None => self.overview.attention.iter().map(|item| &item.card).collect(),
        }
    }

    fn highlighted(&self) -> Option<&CurrentCard> {
        let lane = &self.lanes[self.lane];
        self.cards(lane).get(lane.list.selected()?).copied()
    }

    /// The card that keys act on.
    pub fn card(&self) -> Option<&CurrentCard> {
        self.pages.last().map_or_else(|| self.highlighted(), |page| page.card.as_ref())
    }

    pub fn open(&mut self, subject: Subject) {
        match overview::open().and_then(|(mut board, _)| Page::read(&mut board, subject)) {
            Ok(page) => self.pages.push(page),
            Err(error) => self.tell(&error),
        }
    }

    /// Moves down the page or the column, or up if `rows` is negative.
    pub fn step(&mut self, rows: isize) {
        if let Some(page) = self.pages.last_mut() {
            page.top = page.top.saturating_add_signed(rows);
            return;
        }
        let loaded = self.cards(&self.lanes[self.lane]).len();
        let lane = &mut self.lanes[self.lane];
        let row = lane.list.selected().unwrap_or(0).saturating_add_signed(rows);
        lane.list.select(Some(row.min(loaded.saturating_sub(1))));
        if row.saturating_add(1) >= loaded && loaded < lane.total {
            self.limit *= 2;
            self.is_dirty = true;
        }
    }

    /// Reads the board again. The highlight stays on its card while that is in its column.
    pub fn refresh(&mut self) {
        if let Err(error) = self.read() {
            self.tell(&error);
        }
    }

    fn read(&mut self) -> Result<()> {
        self.is_dirty = false;
        let (mut board, watch) = overview::open()?;
        self.watch = watch;
        let followed = self.highlighted().map(|card| card.id.clone());
        self.overview = overview::overview(&mut board, &self.filter.parse()?, self.limit)?;
        self.arrange();
        let cards = self.cards(&self.lanes[self.lane]);
        if let Some(row) = cards.iter().position(|card| Some(&card.id) == followed.as_ref()) {
            self.lanes[self.lane].list.select(Some(row));
        }
        if self.prompt.as_ref().is_some_and(Prompt::is_filter) {
            self.leave_empty_lane();
        }
        for page in &mut self.pages {
            *page = Page { top: page.top, ..Page::read(&mut board, page.subject.clone())? };
        }
        self.tell_notices(&board);
        Ok(())
    }

    /// Makes a lane for each of the overview's columns, keeping what can be kept of the old ones.
    fn arrange(&mut self) {
        let Overview { attention, attention_total, columns, .. } = &self.overview;
        let first = (*attention_total > 0).then_some((None, *attention_total, attention.len()));
        let rest = columns.iter().map(|c| (Some(c.state), c.total, c.cards.len()));
        let lane = |(state, total, loaded): (_, _, usize)| {
            let old = self.lanes.iter().find(|lane| lane.state == state);
            let list = old.map(|lane| lane.list).unwrap_or_default();
            let row = list.selected().unwrap_or(0).min(loaded.saturating_sub(1));
            Lane { state, total, list: list.with_selected(Some(row)) }
        };
        let lanes: Vec<_> = first.into_iter().chain(rest).map(lane).collect();
        let current = self.lanes.get(self.lane).map(|lane| lane.state);
        self.lane = lanes.iter().position(|lane| Some(lane.state) == current).unwrap_or(0);
        self.lanes = lanes;
    }

    fn leave_empty_lane(&mut self) {
        if self.lanes[self.lane].total == 0 {
            self.lane = self.lanes.iter().position(|lane| lane.total > 0).unwrap_or(self.lane);
        }
    }

    /// Moves the highlight to a card in the column of its state, if it is loaded.
    pub fn highlight(&mut self, card: &CurrentCard) {
        let Some(lane) = self.lanes.iter().position(|lane| lane.state == Some(card.state)) else {
            return;
        };
        if let Some(row) = self.cards(&self.lanes[lane]).iter().position(|c| c.id == card.id) {
            self.lane = lane;
            self.lanes[lane].list.select(Some(row));
        }
    }

    pub fn tell(&mut self, error: &Error) {
        self.message = render::error(error);
    }

    pub fn tell_notices(&mut self, board: &Board) {
        const KEPT: usize = 4;
        self.message.extend(board.take_notices().iter().flat_map(render::notice));
        self.message.drain(..self.message.len().saturating_sub(KEPT));
    }
}
