//! The whole document.

use super::html::{Html, html};
use super::links::Links;
use super::text::{sentence, utc_minute};
use super::{columns, gap, graph, scorecard, story};
use crate::env;
use crate::error::Result;
use crate::model::CardId;
use crate::ops::Board;
use crate::ops::output::Audience;
use crate::ops::overview::{self, Overview, Query};

/// How many cards each list of the gap panel shows.
const GAP_CARDS: usize = 8;
const GRAPH_CARDS: usize = 48;
/// Three bars, as an SVG in a URL.
const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' \
    viewBox='0 0 16 16'%3E%3Cpath d='M3 2v12M8 2v7M13 2v10' stroke='%231f9d6b' \
    stroke-width='3.5'/%3E%3C/svg%3E";

/// A document, and the Content-Security-Policy that lets only its own style and script apply.
pub struct Document {
    pub html: String,
    pub policy: String,
}

/// The part of the page that changes with the board.
pub fn content(board: &mut Board, overview: &Overview, links: &Links) -> Result<Html> {
    let absence = board.absence().map(|absence| {
        let hint = absence.hint.as_deref().map(sentence);
        html!("<p class='panel'>{}: {}</p>", absence.message, hint)
    });
    Ok(html!(
        "<div class='board'>{}{}</div><div class='panels'>{}{}</div>{}<footer>As of {}</footer>",
        absence,
        columns::columns(overview, links),
        gap::panel(&overview::gap(board, GAP_CARDS)?, links),
        scorecard::panel(board)?,
        graph::panel(&overview::graph(board, GRAPH_CARDS)?, links),
        utc_minute(board.now()),
    ))
}

/// The page that polls its server for changes.
pub fn live(board: &mut Board, limit: usize) -> Result<Document> {
    let overview = overview::overview(board, &Query::default(), limit)?;
    document(&overview, "live", "Live", content(board, &overview, &Links::default())?, None)
}

/// The page as one file that needs nothing else, with `limit` cards of each column.
pub fn snapshot(board: &mut Board, limit: usize) -> Result<String> {
    let overview = overview::overview(board, &Query::default(), limit)?;
    let links = Links::default();
    let content = content(board, &overview, &links)?;
    let template = |id: &CardId| {
        let story = story::story(board, id.as_str(), Audience::Others)?;
        Ok(html!("<template id='story-{}'>{}</template>", id, story))
    };
    let stories = links.into_cards().iter().map(template).collect::<Result<_>>()?;
    Ok(document(&overview, "file", &utc_minute(board.now()), content, Some(stories))?.html)
}

fn document(
    overview: &Overview,
    mode: &str,
    status: &str,
    content: Html,
    stories: Option<Html>,
) -> Result<Document> {
    let nonce = data_encoding::HEXLOWER.encode(&env::entropy()?[..16]);
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
         connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
    );
    let html = html!(
        r##"<!doctype html>
<html lang="en" data-mode="{0}">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{1}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{2} · git board</title>
<link rel="icon" href="{9}">
<style nonce="{3}">{4}</style>
<header>
<h1>{2} <span>git board</span></h1>
<nav><a href="#gap">Landing</a> <a href="#scorecard">Scorecard</a>
<a href="#graph">Dependencies</a></nav>
<input id="filter" type="search" aria-label="Filter"
 placeholder="Filter: words, label:x, owner:x, priority:1"
 maxlength="500" autocomplete="off" spellcheck="false">
<p id="status" role="status">{5}</p>
<button id="theme" type="button" aria-label="Switch between light and dark"
 title="Light or dark (t)">◐</button>
</header>
<main>{6}</main>
<dialog aria-label="Card"><button id="close" type="button"
 aria-label="Close">×</button><div id="story"></div></dialog>
{7}
<script type="module" nonce="{3}">{8}</script>
</html>
"##,
        mode,
        policy,
        overview.project,
        nonce,
        Html::asset(include_str!("assets/page.css")),
        status,
        content,
        stories,
        Html::asset(include_str!("assets/page.js")),
        Html::asset(ICON),
    );
    Ok(Document { html: html.into_string(), policy })
}
