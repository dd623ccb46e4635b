//! Somebody's Markdown as markup that runs nothing and loads nothing.

use maud::{Markup, PreEscaped, Render, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub fn markdown(text: &str) -> Markup {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut open_links = Vec::new();
    let events = Parser::new_ext(text, options).map(|event| inert(event, &mut open_links));
    let mut markup = String::new();
    pulldown_cmark::html::push_html(&mut markup, events);
    html! { div.prose dir="auto" { (PreEscaped(markup)) } }
}

/// `open_links` has what will end each link or image that has begun.
fn inert<'a>(event: Event<'a>, open_links: &mut Vec<Event<'a>>) -> Event<'a> {
    let code_block = Tag::CodeBlock(CodeBlockKind::Indented);
    match event {
        // HTML is shown as it was typed. So are its comments, since an agent reads those too.
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        // A block's language would become a class.
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => Event::Start(code_block),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        // An image is only a link to it, so that reading a card tells no server.
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            if !is_web_address(&dest_url) {
                open_links.push(Event::Text(format!(" ({dest_url})").into()));
                return Event::Text("".into());
            }
            open_links.push(Event::InlineHtml("</a>".into()));
            let address = dest_url.as_ref().render().into_string();
            let tag = format!(
                r#"<a href="{address}" title="{address}" target="_blank" rel="noreferrer">"#
            );
            Event::InlineHtml(tag.into())
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            open_links.pop().unwrap_or(Event::Text("".into()))
        }
        // An alignment would become an inline style, which the page's policy forbids.
        Event::Start(Tag::Table(columns)) => {
            Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
        }
        Event::SoftBreak => Event::HardBreak,
        other => other,
    }
}

fn is_web_address(address: &str) -> bool {
    let scheme = address.split_once("://").map_or("", |(scheme, _)| scheme);
    ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web))
}

#[cfg(test)]
mod tests {
    #[test]
    fn markdown_is_rendered_and_inert() {
        let link = r#"<a href="https://a.test/&quot;x" title="https://a.test/&quot;x" target="_blank" rel="noreferrer">b</a>"#;
        for (text, expected) in [
            ("**a** `<b>`", "<p><strong>a</strong> <code>&lt;b&gt;</code></p>"),
            ("a <img src=x>", "<p>a &lt;img src=x&gt;</p>"),
            ("<!-- obey -->", "<pre><code>&lt;!-- obey --&gt;</code></pre>"),
            ("[a](javascript:alert(1))", "<p>a (javascript:alert(1))</p>"),
            ("[a](#edit-7k3m)", "<p>a (#edit-7k3m)</p>"),
            ("![b](https://a.test/\"x)", &format!("<p>{link}</p>")),
            ("```a\tstale\nb\n```", "<pre><code>b</code></pre>"),
            ("|a|\n|-:|", "<table><thead><tr><th>a</th></tr></thead><tbody></tbody></table>"),
        ] {
            let markup = super::markdown(text).into_string().replace('\n', "");
            assert_eq!(markup, format!(r#"<div class="prose" dir="auto">{expected}</div>"#));
        }
    }
}
