//! Long text that scrolls.

use ratatui::text::Line as Row;

use super::text::wrap;
use crate::render::line::Line;

pub struct Pane {
    /// Each line, and how far to indent the rest of it if it has to wrap.
    lines: Vec<(Line, usize)>,
    /// The lines as they were last wrapped, since wrapping a long diff at each key would be slow.
    rows: Vec<Row<'static>>,
    wrapped_at: Option<usize>,
    /// The first row on the screen.
    pub top: usize,
}

impl Pane {
    pub fn new(lines: Vec<(Line, usize)>) -> Self {
        Self { lines, rows: Vec::new(), wrapped_at: None, top: 0 }
    }

    /// Changes the text, and keeps the scroll position.
    pub fn replace(&mut self, lines: Vec<(Line, usize)>) {
        *self = Self { top: self.top, ..Self::new(lines) };
    }

    /// The rows that fill a screen of this size, and how many more are below them.
    pub fn visible(&mut self, width: usize, height: usize) -> (&[Row<'static>], usize) {
        if self.wrapped_at.replace(width) != Some(width) {
            self.rows = wrap_all(&self.lines, width);
        }
        self.top = self.top.min(self.rows.len().saturating_sub(height));
        let end = self.rows.len().min(self.top + height);
        (&self.rows[self.top..end], self.rows.len() - end)
    }

    /// Scrolls to the next or the previous row that begins with `start`, if there is one.
    pub fn seek(&mut self, start: &str, is_forward: bool) {
        let begins =
            |n: &usize| self.rows[*n].spans.first().is_some_and(|span| span.content == start);
        let top = self.top.min(self.rows.len());
        let found = if is_forward {
            (top + 1..self.rows.len()).find(begins)
        } else {
            (0..top).rfind(begins)
        };
        self.top = found.unwrap_or(top);
    }
}

pub fn wrap_all(lines: &[(Line, usize)], width: usize) -> Vec<Row<'static>> {
    lines.iter().flat_map(|(line, indent)| wrap(line, width, *indent)).collect()
}
