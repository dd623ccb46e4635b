//! Drawing the columns.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line as Row, Span, Text};
use ratatui::widgets::{Block, Borders, List};

use super::app::{App, ColumnView, Item};
use super::text::{row, wrap};
use crate::model::Card;
use crate::render;
use crate::render::attention::problem;
use crate::render::line::{Colour, Line, Style as LineStyle, line};

/// The screen shows as many columns as fit at this width.
const MIN_WIDTH: u16 = 26;
const TITLE_ROWS: usize = 2;

/// "open 12"
pub fn heading(column: &ColumnView) -> Line {
    let attention = || line("").styled(LineStyle::of(Colour::Red).bold(), "attention");
    column.state.map_or_else(attention, render::state).dim(format!(" {}", column.total))
}

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let shown = usize::from(area.width / MIN_WIDTH).clamp(1, app.columns.len());
    let leftmost = (app.current + 1).saturating_sub(shown);
    app.first_visible =
        app.first_visible.clamp(leftmost, app.current).min(app.columns.len() - shown);
    let areas = Layout::horizontal(vec![Constraint::Fill(1); shown]).spacing(1).split(area);
    for (n, &area) in (app.first_visible..).zip(areas.iter()) {
        let mut state = app.columns[n].list;
        frame.render_stateful_widget(list(app, n, area), area, &mut state);
        app.columns[n].list = state;
    }
}

/// The widget for the column at `index`.
fn list(app: &App, index: usize, area: Rect) -> List<'static> {
    let column = &app.columns[index];
    let items = app.items(column);
    let width = usize::from(area.width.saturating_sub(2));
    let highlighted = column.list.selected().filter(|_| index == app.current && !items.is_empty());
    let tiles = items.iter().enumerate().map(|(n, &item)| {
        // A card this far from the highlight is off the screen, so it is not laid out.
        if n.abs_diff(column.list.selected().unwrap_or(0)) > area.height.into() {
            return Text::raw("\n\n\n");
        }
        tile(item, width, Some(n) == highlighted)
    });
    let title = row(&line(" ").then(heading(column)).dim(" ")).style(Style::new().not_dim());
    let mut rule = Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title(title);
    if let Some(n) = highlighted {
        rule = rule.title(row(&line(format!(" #{}", n + 1))).right_aligned());
    }
    List::new(tiles).block(rule)
}

/// What follows a card's id: its state in the inbox, and elsewhere the first that it has of a
/// failed gate, blockers, an owner, an assignee and labels.
fn remark(item: Item<'_>) -> Line {
    let Item::Tile(tile) = item else {
        return item.card().map(|card| render::state(card.state)).unwrap_or_default();
    };
    match &tile.card.owner {
        _ if tile.failed_gate.is_some() => {
            line("").styled(LineStyle::of(Colour::Red), "failed gate")
        }
        _ if tile.blockers > 0 => line("").dim("blocked"),
        Some(owner) => line("").dim(owner),
        None if let Some(assignee) = &tile.card.assignee => line("").dim(format!("for {assignee}")),
        None => line("").dim(tile.card.labels.join(", ")),
    }
}

/// An item's first row, and the text of the others.
fn top_and_title(item: Item<'_>) -> (Line, String) {
    let card = match item {
        Item::Problem(each) => {
            return (
                line("").styled(LineStyle::of(Colour::Red), "the board"),
                problem(each).reason,
            );
        }
        Item::Attention(item) => &item.card,
        Item::Tile(tile) => &tile.card,
    };
    let is_urgent = card.priority < Card::DEFAULT_PRIORITY;
    let priority = if is_urgent { LineStyle::of(Colour::Red) } else { LineStyle::DIM };
    let top = line("").id(&card.id).styled(priority, format!(" P{} ", card.priority));
    (top.then(remark(item)), card.title.clone())
}

fn tile(item: Item<'_>, width: usize, is_selected: bool) -> Text<'static> {
    let (top, title) = top_and_title(item);
    let title_style = if is_selected { LineStyle::PLAIN.bold() } else { LineStyle::PLAIN };
    let whole = line("").styled(title_style, title);
    // Words leave gaps at the ends of rows, so cut until it fits.
    let cut = |room| wrap(&whole.clone().fit(room), width, 0);
    let title = (0..=width * TITLE_ROWS).rev().map(cut).find(|rows| rows.len() <= TITLE_ROWS);
    let mark = Span::styled(if is_selected { "▌" } else { " " }, Style::new().cyan());
    let marked = |row: Row<'static>| Row::from_iter([mark.clone()].into_iter().chain(row.spans));
    let rows = [row(&top.fit(width))].into_iter().chain(title.unwrap_or_default());
    rows.map(marked).chain([Row::default()]).collect()
}
