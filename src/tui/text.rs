//! Converting a [`Line`] to ratatui's rows. All of the board's text reaches the screen this way,
//! so none of it can contain an escape code.

use ratatui::style::{Color, Style};
use ratatui::text::{Line as Row, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::render::line::{Line, Style as LineStyle};

fn to_ratatui(LineStyle { colour, is_bold, is_dim }: LineStyle) -> Style {
    let plain = Style::new();
    let style = colour.map_or(plain, |colour| plain.fg(Color::Indexed(colour as u8)));
    let style = if is_bold { style.bold() } else { style };
    if is_dim { style.dim() } else { style }
}

pub fn row(line: &Line) -> Row<'static> {
    let pieces = line.pieces().iter().filter(|(_, text)| !text.is_empty());
    pieces.map(|(style, text)| Span::styled(text.clone(), to_ratatui(*style))).collect()
}

/// Breaks a line between words, or within one that fills a row. Later rows begin at `indent`.
pub fn wrap(line: &Line, width: usize, indent: usize) -> Vec<Row<'static>> {
    let whole = row(line);
    if whole.width() <= width {
        return vec![whole];
    }
    let indent = indent.min(width / 2);
    let mut rows = Vec::new();
    let mut current = Row::default();
    let mut used = 0;
    for span in &whole.spans {
        for word in span.content.split_inclusive(' ') {
            let fits_a_row = word.trim_end().width() <= width - indent;
            let pieces = if fits_a_row { vec![word] } else { word.graphemes(true).collect() };
            for piece in pieces {
                if !piece.trim().is_empty() && used + piece.trim_end().width() > width {
                    rows.push(std::mem::replace(&mut current, Row::from(" ".repeat(indent))));
                    used = indent;
                }
                used += piece.width();
                current.push_span(Span::styled(piece.to_owned(), span.style));
            }
        }
    }
    rows.push(current);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::line::line;

    #[test]
    fn styles_are_ours_alone() {
        let spans = row(&line("\x1b[31mam").bold("b").id("c")).spans;
        assert_eq!(
            spans,
            [
                Span::raw("\u{fffd}[31mam"),
                Span::styled("b", Style::new().bold()),
                Span::styled("c", Color::Indexed(3))
            ]
        );
    }

    #[test]
    fn wrapping_counts_columns_and_loses_nothing() {
        let rows = wrap(&line("one two 日本語日本語 end"), 8, 2);
        let rows: Vec<_> = rows.iter().map(|row| row.to_string().trim_end().to_owned()).collect();
        assert_eq!(rows, ["one two", "  日本語", "  日本語", "  end"]);
    }
}
