//! A line of output, built from pieces that can never act on a terminal.

use std::fmt::Display;

pub use owo_colors::AnsiColors as Colour;
use owo_colors::OwoColorize;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::model::text::is_unsafe;

/// How a piece of a line looks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    pub colour: Option<Colour>,
    pub is_bold: bool,
    pub is_dim: bool,
}

impl Style {
    pub const PLAIN: Self = Self { colour: None, is_bold: false, is_dim: false };
    pub const DIM: Self = Self { is_dim: true, ..Self::PLAIN };

    pub fn of(colour: Colour) -> Self {
        Self { colour: Some(colour), ..Self::PLAIN }
    }

    pub fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }

    /// The text in this style, if `colour`. It is not cleaned, so it must be safe already.
    pub fn paint(self, text: &str, colour: bool) -> String {
        if colour && self != Self::PLAIN {
            text.style(self.ansi()).to_string()
        } else {
            text.into()
        }
    }

    fn ansi(self) -> owo_colors::Style {
        let plain = owo_colors::Style::new();
        let style = self.colour.map_or(plain, |colour| plain.color(colour));
        let style = if self.is_bold { style.bold() } else { style };
        if self.is_dim { style.dimmed() } else { style }
    }
}

/// One line of styled text.
///
/// Cards contain other people's text, so every piece is cleaned as it is added: line breaks and
/// tabs become spaces, and other control characters become U+FFFD. Escape codes are added only by
/// [`Self::render`]. Widths are in terminal columns.
#[derive(Clone, Debug, Default)]
pub struct Line(Vec<(Style, String)>);

/// Begins a line.
pub fn line(text: impl Display) -> Line {
    Line::default().text(text)
}

/// The first `width` columns of `text`, ending in an ellipsis if there was more.
fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used <= width
    };
    text.graphemes(true).take_while(fits).chain((width > 0).then_some("…")).collect()
}

impl Line {
    pub fn styled(mut self, style: Style, text: impl Display) -> Self {
        let safe = |c: char| match c {
            '\n' | '\r' | '\t' => ' ',
            c if is_unsafe(c) => char::REPLACEMENT_CHARACTER,
            c => c,
        };
        self.0.push((style, text.to_string().chars().map(safe).collect()));
        self
    }

    pub fn text(self, text: impl Display) -> Self {
        self.styled(Style::PLAIN, text)
    }

    pub fn dim(self, text: impl Display) -> Self {
        self.styled(Style::DIM, text)
    }

    pub fn bold(self, text: impl Display) -> Self {
        self.styled(Style::PLAIN.bold(), text)
    }

    /// An id or a commit.
    pub fn id(self, text: impl Display) -> Self {
        self.styled(Style::of(Colour::Yellow), text)
    }

    pub fn then(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    pub fn pieces(&self) -> &[(Style, String)] {
        &self.0
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    /// Cuts the line to at most `width` columns.
    pub fn fit(mut self, width: usize) -> Self {
        if self.width() > width {
            let mut room = width;
            self.0.retain_mut(|(_, text)| {
                let had_room = room > 0;
                let length = text.width();
                if length >= room {
                    // The space forces an ellipsis for a piece that ends exactly at the edge.
                    *text = cut(&format!("{text} "), room);
                }
                room = room.saturating_sub(length);
                had_room
            });
        }
        self
    }

    /// Cuts or pads the line to exactly `width` columns.
    pub fn column(self, width: usize) -> Self {
        let fitted = self.fit(width);
        let padding = width.saturating_sub(fitted.width());
        fitted.text(" ".repeat(padding))
    }

    pub fn render(&self, colour: bool) -> String {
        let mut text: String =
            self.0.iter().map(|(style, piece)| style.paint(piece, colour)).collect();
        text.truncate(text.trim_end_matches(' ').len());
        text
    }
}
