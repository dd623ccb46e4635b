//! Drawing the screen: a header, the columns or an overlay, and a footer.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line as Row, Text};

use super::app::{App, Item};
use super::columns;
use super::overlay::{Overlay, OverlayKind};
use super::pane::wrap_all;
use super::prompt::Prompt;
use super::text::{row, wrap};
use crate::render;
use crate::render::attention::{problem, why};
use crate::render::line::{Line, line};

/// The most rows that a message or a prompt may take.
const FOOTER_ROWS: usize = 4;
/// From this width on, the evidence stands beside a diff and not above it.
const WIDE: u16 = 130;
const EVIDENCE_WIDTH: u16 = 44;

pub fn screen(frame: &mut Frame<'_>, app: &mut App) {
    let width = usize::from(frame.area().width);
    let mut footer = remarks(app, width);
    footer.extend(app.prompt.iter().flat_map(|prompt| typed(prompt, width)));
    let cursor = footer.last().filter(|_| app.prompt.is_some()).map(Row::width);
    footer.push(row(&hints(app).fit(width)));
    let heights =
        [Constraint::Length(2), Constraint::Fill(1), Constraint::Length(footer.len() as u16)];
    let [top, body, bottom] = frame.area().layout(&Layout::vertical(heights));
    frame.render_widget(Text::from_iter(wrap(&header(app), width, 0)), top);
    match app.overlays.last_mut() {
        Some(overlay) => draw_overlay(frame, body, overlay),
        None => columns::draw(frame, body, app),
    }
    if app.overlays.is_empty() && app.overview.is_empty() {
        let nothing = match app.filter.trim() {
            "" => "No cards yet. Press a to add one.",
            _ => "No card matches. Esc clears the filter.",
        };
        let middle = body.centered_vertically(Constraint::Length(1));
        frame.render_widget(row(&line(nothing)).centered(), middle);
    }
    frame.render_widget(Text::from(footer), bottom);
    if let Some(column) = cursor {
        frame.set_cursor_position((column as u16, bottom.bottom().saturating_sub(2)));
    }
}

/// Every column's count, since not all of them may fit.
fn header(app: &App) -> Line {
    let project = line("").bold(&app.overview.project).fit(20);
    let counts = app
        .columns
        .iter()
        .fold(project, |all, column| all.text("  ").then(columns::heading(column)));
    if app.slots.is_empty() {
        return counts;
    }
    let busy = app.slots.iter().filter(|slot| slot.card.is_some()).count();
    counts.text("  work").dim(format!(" {busy}/{}", app.slots.len()))
}

fn draw_overlay(frame: &mut Frame<'_>, area: Rect, overlay: &mut Overlay) {
    let text_area = draw_evidence(frame, area, &overlay.evidence);
    let (rows, below) = overlay.text.visible(text_area.width.into(), text_area.height.into());
    if below > 0 {
        // The footer's first row is free while an overlay is open.
        let place = Rect { y: area.bottom(), height: 1, ..area }.intersection(frame.area());
        frame.render_widget(row(&line("").dim(format!("↓ {below} more"))).right_aligned(), place);
    }
    frame.render_widget(Text::from(rows.to_vec()), text_area);
}

/// Returns the part of `area` that is left.
fn draw_evidence(frame: &mut Frame<'_>, area: Rect, lines: &[(Line, usize)]) -> Rect {
    if lines.is_empty() {
        return area;
    }
    let is_beside = area.width >= WIDE;
    let (width, most_rows) =
        if is_beside { (EVIDENCE_WIDTH, area.height) } else { (area.width, area.height / 3) };
    let mut rows = wrap_all(lines, width.into());
    if rows.len() > most_rows.into() {
        rows.truncate(most_rows.saturating_sub(1).into());
        rows.push(row(&line("").dim("… Enter shows the rest")));
    }
    let layout = if is_beside {
        Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).spacing(2)
    } else {
        Layout::vertical([Constraint::Length(rows.len() as u16), Constraint::Fill(1)]).spacing(1)
    };
    let [evidence, rest] = area.layout(&layout);
    frame.render_widget(Text::from(rows), evidence);
    rest
}

/// What just happened, or else the highlighted card's whole title and what is wrong with it.
fn remarks(app: &App, width: usize) -> Vec<Row<'static>> {
    if !app.message.is_empty() {
        let rows = app.message.iter().flat_map(|line| wrap(line, width, 2));
        return rows.take(FOOTER_ROWS).collect();
    }
    let item = app.highlighted().filter(|_| app.overlays.is_empty() && app.prompt.is_none());
    if let Some(Item::Problem(each)) = item {
        return wrap(&line(problem(each)), width, 0).into_iter().take(FOOTER_ROWS).collect();
    }
    let Some(card) = item.and_then(Item::card) else {
        return vec![Row::default()];
    };
    let concern = app.overview.attention.iter().find(|item| item.card.id == card.id);
    let concern = concern.map(|item| wrap(&line(why(item, app.overview.now)), width, 0));
    let title = row(&render::named(card).fit(width));
    [title].into_iter().chain(concern.unwrap_or_default()).take(FOOTER_ROWS).collect()
}

/// The question, and the end of the answer so far.
fn typed(prompt: &Prompt, width: usize) -> Vec<Row<'static>> {
    let asked = line("").bold(format!("{}: ", prompt.question()));
    let answer = asked.text(&prompt.text);
    let mut rows = wrap(&answer, width.saturating_sub(1), 0);
    rows.split_off(rows.len().saturating_sub(FOOTER_ROWS))
}

/// The footer's last row: the keys that work now, each as the key, a space and what it does.
fn hints(app: &App) -> Line {
    let has_overlay = !app.overlays.is_empty();
    let is_diff = app.overlays.last().is_some_and(|top| matches!(top.kind, OverlayKind::Diff(..)));
    let mut start = Line::default();
    let hints: &[&str] = match &app.prompt {
        Some(prompt) if prompt.is_submitted => return line("").dim("Working…"),
        Some(prompt) if prompt.is_filter() => {
            return line("").dim("words, an id, label:NAME, owner:NAME, priority:N; Esc clears");
        }
        Some(_) => &["Enter confirm", "Esc cancel"],
        None if has_overlay && app.card().is_none() => &["Esc back", "q quit"],
        None if is_diff => {
            &["Esc back", "↑↓ scroll", "[] file", "D since review", "o output", "p pass", "f fail"]
        }
        None if has_overlay => {
            &["Esc back", "d diff", "o output", "r answer", "e edit", "n note", "s start", "? keys"]
        }
        None if !app.filter.is_empty() => {
            start = line(format!("Filter: {}  ", app.filter));
            &["Esc clear", "Enter open", "? keys"]
        }
        None => {
            &["←→ move", "Enter open", "d diff", "/ filter", "a add", "w work", "? keys", "q quit"]
        }
    };
    let keys = hints.iter().filter_map(|hint| hint.split_once(' '));
    keys.fold(start, |all, (key, what)| all.bold(key).dim(format!(" {what}  ")))
}
