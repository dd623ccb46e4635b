//! Drawing the columns.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line as Row, Span, Text};
use ratatui::widgets::{Block, Borders, List};

use super::app::{App, ColumnView};
use super::text::{row, wrap};
use crate::model::Card;
use crate::render;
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
    let cards = app.cards(column);
    let width = usize::from(area.width.saturating_sub(2));
    let highlighted = column.list.selected().filter(|_| index == app.current && !cards.is_empty());
    let tiles = cards.iter().enumerate().map(|(n, card)| {
        // A card this far from the highlight is off the screen, so it is not laid out.
        if n.abs_diff(column.list.selected().unwrap_or(0)) > area.height.into() {
            return Text::raw("\n\n\n");
        }
        tile(card, remark(app, column, n), width, Some(n) == highlighted)
    });
    let title = row(&line(" ").then(heading(column)).dim(" ")).style(Style::new().not_dim());
    let mut rule = Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title(title);
    if let Some(n) = highlighted {
        rule = rule.title(row(&line(format!(" #{}", n + 1))).right_aligned());
    }
    List::new(tiles).block(rule)
}

/// What follows a card's id: its state in the attention column, and elsewhere the first that it
/// has of blockers, an owner and labels.
fn remark(app: &App, column: &ColumnView, index: usize) -> Line {
    let mut columns = app.overview.columns.iter();
    let Some(loaded) = columns.find(|loaded| Some(loaded.state) == column.state) else {
        return render::state(app.overview.attention[index].card.state);
    };
    let tile = &loaded.cards[index];
    match &tile.card.owner {
        _ if tile.blockers > 0 => line("").dim("blocked"),
        Some(owner) => line("").dim(owner),
        None => line("").dim(tile.card.labels.join(", ")),
    }
}

fn tile(card: &Card, remark: Line, width: usize, is_selected: bool) -> Text<'static> {
    let is_urgent = card.priority < Card::DEFAULT_PRIORITY;
    let priority = if is_urgent { LineStyle::of(Colour::Red) } else { LineStyle::DIM };
    let top = line("").id(&card.id).styled(priority, format!(" P{} ", card.priority)).then(remark);
    let title_style = if is_selected { LineStyle::PLAIN.bold() } else { LineStyle::PLAIN };
    let whole = line("").styled(title_style, &card.title);
    // Words leave gaps at the ends of rows, so cut until it fits.
    let cut = |room| wrap(&whole.clone().fit(room), width, 0);
    let title = (0..=width * TITLE_ROWS).rev().map(cut).find(|rows| rows.len() <= TITLE_ROWS);
    let mark = Span::styled(if is_selected { "▌" } else { " " }, Style::new().cyan());
    let marked = |row: Row<'static>| Row::from_iter([mark.clone()].into_iter().chain(row.spans));
    let rows = [row(&top.fit(width))].into_iter().chain(title.unwrap_or_default());
    rows.map(marked).chain([Row::default()]).collect()
}
