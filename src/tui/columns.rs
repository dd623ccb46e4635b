//! Drawing the columns.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line as Row, Span, Text};
use ratatui::widgets::{Block, Borders, List};

use super::app::{App, Lane};
use super::text::{row, wrap};
use crate::model::Card;
use crate::render;
use crate::render::line::{Colour, Line, Style as Ink, line};

/// As many columns show as can have this width.
const NARROWEST: u16 = 26;
const TITLE_ROWS: usize = 2;

/// "open 12"
pub fn heading(lane: &Lane) -> Line {
    let attention = || line("").styled(Ink::of(Colour::Red).bold(), "attention");
    lane.state.map_or_else(attention, render::state).dim(format!(" {}", lane.total))
}

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let shown = usize::from(area.width / NARROWEST).clamp(1, app.lanes.len());
    let leftmost = (app.lane + 1).saturating_sub(shown);
    app.first_lane = app.first_lane.clamp(leftmost, app.lane).min(app.lanes.len() - shown);
    let areas = Layout::horizontal(vec![Constraint::Fill(1); shown]).spacing(1).split(area);
    for (n, &area) in (app.first_lane..).zip(areas.iter()) {
        let (lane, is_current) = (&app.lanes[n], n == app.lane);
        let (cards, width) = (app.cards(lane), usize::from(area.width.saturating_sub(2)));
        let selected = lane.list.selected().filter(|_| is_current && !cards.is_empty());
        let near = |place: usize| place.abs_diff(lane.list.selected().unwrap_or(0));
        let tiles = cards.iter().enumerate().map(|(place, card)| match near(place) {
            // Too far from the highlight to be on the screen.
            rows if rows > area.height.into() => Text::raw("\n\n\n"),
            _ => tile(card, remark(app, lane, place), width, Some(place) == selected),
        });
        let mut rule = Block::new().borders(Borders::TOP).border_style(Style::new().dim());
        rule =
            rule.title(row(&line(" ").then(heading(lane)).dim(" ")).style(Style::new().not_dim()));
        if let Some(place) = selected {
            rule = rule.title(row(&line(format!(" #{}", place + 1))).right_aligned());
        }
        let list = List::new(tiles).block(rule);
        let mut state = lane.list;
        frame.render_stateful_widget(list, area, &mut state);
        app.lanes[n].list = state;
    }
}

/// The one thing worth saying of a card beside its id.
fn remark(app: &App, lane: &Lane, place: usize) -> Line {
    let Some(column) = app.overview.columns.iter().find(|c| Some(c.state) == lane.state) else {
        return render::state(app.overview.attention[place].card.state);
    };
    let tile = &column.cards[place];
    match &tile.card.owner {
        _ if tile.blockers > 0 => line("").dim("blocked"),
        Some(owner) => line("").dim(owner),
        None => line("").dim(tile.card.labels.join(", ")),
    }
}

fn tile(card: &Card, remark: Line, width: usize, is_selected: bool) -> Text<'static> {
    let priority =
        if card.priority < Card::DEFAULT_PRIORITY { Ink::of(Colour::Red) } else { Ink::DIM };
    let top = line("").id(&card.id).styled(priority, format!(" P{} ", card.priority)).then(remark);
    let ink = if is_selected { Ink::PLAIN.bold() } else { Ink::PLAIN };
    let whole = line("").styled(ink, &card.title);
    // Words leave gaps at the ends of rows, so cut until it fits.
    let cut = |room| wrap(&whole.clone().fit(room), width, 0);
    let title = (0..=width * TITLE_ROWS).rev().map(cut).find(|rows| rows.len() <= TITLE_ROWS);
    let mark = Span::styled(if is_selected { "▌" } else { " " }, Style::new().cyan());
    let marked = |row: Row<'static>| Row::from_iter([mark.clone()].into_iter().chain(row.spans));
    let rows = [row(&top.fit(width))].into_iter().chain(title.unwrap_or_default());
    rows.map(marked).chain([Row::default()]).collect()
}
