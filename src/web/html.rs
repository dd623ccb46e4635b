//! Turning markup into what is sent.
//!
//! `maud` escapes every value in a template, so board text cannot become markup.

use maud::{Markup, PreEscaped, Render};

use crate::model::text::is_unsafe;
use crate::render::line::Line;

/// The markup as text, without the characters that could hide or reorder what a reader sees.
pub fn finish(markup: Markup) -> String {
    let safe = |c| match c {
        // Embeddings and isolates are usual in right-to-left text, which reads well without them.
        '\r' | '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' => None,
        '\n' | '\t' => Some(c),
        c if is_unsafe(c) => Some(char::REPLACEMENT_CHARACTER),
        c => Some(c),
    };
    markup.into_string().chars().filter_map(safe).collect()
}

/// The value of a field that is to be edited. [`finish`] changes nothing in it, so neither does saving it.
pub fn exact(text: &str) -> Markup {
    let mut markup = String::new();
    for c in text.render().into_string().chars() {
        if is_unsafe(c) && !c.is_ascii_whitespace() {
            markup += &format!("&#{};", u32::from(c));
        } else {
            markup.push(c);
        }
    }
    PreEscaped(markup)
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
