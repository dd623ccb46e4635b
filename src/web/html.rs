//! Turning markup into what is sent.
//!
//! `maud` escapes every value in a template, so board text cannot become markup.

use maud::{Markup, Render};

use crate::model::text::is_unsafe;
use crate::render::line::Line;

/// The markup as text, without the characters that could hide or reorder what a reader sees.
pub fn finish(markup: Markup) -> String {
    let safe = |c| match c {
        '\r' => None,
        '\n' | '\t' => Some(c),
        c if is_unsafe(c) => Some(char::REPLACEMENT_CHARACTER),
        c => Some(c),
    };
    markup.into_string().chars().filter_map(safe).collect()
}

impl Render for Line {
    fn render_to(&self, buffer: &mut String) {
        Line::render(self, false).render_to(buffer);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text() {
        let text = "\"><b>&\u{202e}\x1b";
        let escaped = "&quot;&gt;&lt;b&gt;&amp;\u{fffd}\u{fffd}";
        let markup = maud::html! { i title=(text) { (text) } };
        assert_eq!(super::finish(markup), format!("<i title=\"{escaped}\">{escaped}</i>"));
    }
}
