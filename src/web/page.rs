//! The whole document, and its two parts that follow the board.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::html::finish;
use super::links::{Links, Medium};
use super::text::{sentence, utc_minute};
use super::{columns, gap, graph, scorecard, story};
use crate::env;
use crate::error::Result;
use crate::ops::Board;
use crate::ops::overview::{self, Overview, Query};

/// How many cards each list of the gap panel shows.
const GAP_CARDS: usize = 8;
const GRAPH_CARDS: usize = 48;
/// Three bars, as an SVG in a URL.
const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' \
    viewBox='0 0 16 16'%3E%3Cpath d='M3 2v12M8 2v7M13 2v10' stroke='%231f9d6b' \
    stroke-width='3.5'/%3E%3C/svg%3E";
const STYLE: &str = concat!(
    include_str!("assets/board.css"),
    include_str!("assets/card.css"),
    include_str!("assets/diff.css"),
);

/// A document, and the Content-Security-Policy that lets only its own style and script apply.
pub struct Document {
    pub html: String,
    pub policy: String,
}

/// The inbox and the columns. Their cost does not grow with the board.
pub fn first_screen(board: &Board, overview: &Overview, links: &Links, is_live: bool) -> Markup {
    html! {
        @if let Some(absence) = board.absence() {
            p.panel { (absence.message) @if let Some(hint) = &absence.hint { ": " (sentence(hint)) } }
        }
        (columns::lanes(overview, links, is_live))
    }
}

/// The figures and the graph, which read much more of the board.
pub fn panels(board: &mut Board, links: &Links) -> Result<Markup> {
    Ok(html! {
        div.panels {
            (gap::panel(&overview::gap(board, GAP_CARDS)?, links))
            (scorecard::panel(board)?)
        }
        (graph::panel(&overview::graph(board, GRAPH_CARDS)?, links))
        footer { "As of " (utc_minute(board.now())) }
    })
}

/// The page that fetches its panels and polls for changes. `tag` names the board's version.
pub fn live(board: &mut Board, limit: usize, tag: &str) -> Result<Document> {
    let overview = overview::overview(board, &Query::default(), limit)?;
    let main = html! {
        div #top {
            section #slots {}
            div #board data-tag=(tag) { (first_screen(board, &overview, &Links::default(), true)) }
        }
        div #panels data-live="panels" {}
    };
    document(&overview.project, None, main)
}

/// The page as one file that needs nothing else, with `limit` cards of each column.
pub fn snapshot(board: &mut Board, limit: usize) -> Result<String> {
    let overview = overview::overview(board, &Query::default(), limit)?;
    let links = Links::default();
    let first_screen = first_screen(board, &overview, &links, false);
    let panels = panels(board, &links)?;
    let cards = links.into_cards();
    let main = html! {
        div #top { div #board { (first_screen) } }
        div #panels { (panels) }
        @for id in &cards {
            @let view = overview::card_view(board, id.as_str(), None)?;
            template id={ "story-" (id) } { (story::story(board, &view, Medium::File(&cards))?) }
        }
    };
    Ok(document(&overview.project, Some(utc_minute(board.now())), main)?.html)
}

/// `made` is the time of a file, and None for the live page.
fn document(project: &str, made: Option<String>, main: Markup) -> Result<Document> {
    // Hashed, so that the nonce says nothing of other random values even where a test fixes them.
    let nonce = &blake3::hash(&env::entropy()?).to_hex()[..32];
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
         connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
    );
    let status = made.as_deref().unwrap_or("Live");
    let markup = html! {
        (DOCTYPE)
        html lang="en" data-mode=(if made.is_some() { "file" } else { "live" }) {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content=(policy);
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (project) " · git board" }
            link rel="icon" href=(ICON);
            style nonce=(nonce) { (PreEscaped(STYLE)) }
            header {
                h1 { (project) " " span { "git board" } }
                nav { a href="#gap" { "Landing" } a href="#scorecard" { "Scorecard" } a href="#graph" { "Dependencies" } }
                input #filter type="search" aria-label="Filter" maxlength="500" autocomplete="off"
                    spellcheck="false" placeholder="Filter: words, label:x, owner:x, priority:1";
                p.status #status role="status" { (status) }
                @if made.is_none() { a.button href="#add" title="Add a card (a)" { "New card" } }
                button.icon #theme type="button" aria-label="Switch between light and dark" title="Light or dark (t)" { "◐" }
            }
            main { (main) }
            dialog aria-label="Card" {
                div.bar {
                    div #said role="status" {}
                    p.status { (status) }
                    button.icon #close type="button" aria-label="Close" { "×" }
                }
                div #sheet tabindex="-1" {}
            }
            script type="module" nonce=(nonce) { (PreEscaped(include_str!("assets/page.js"))) }
        }
        "\n"
    };
    Ok(Document { html: finish(markup), policy })
}
