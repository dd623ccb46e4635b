//! The whole document.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::html::{Html, html};
use super::{columns, gap, graph, scorecard, story};
use crate::env;
use crate::error::Result;
use crate::model::{CardId, Time};
use crate::ops::Board;
use crate::ops::overview::{self, Overview, Query};

/// How many cards each half of the gap shows, and how many the graph.
const WAITS: usize = 8;
const NODES: usize = 48;

/// The cards that the page links to, whose stories a file must carry.
#[derive(Default)]
pub struct Links(RefCell<BTreeSet<CardId>>);

impl Links {
    pub fn to(&self, card: &CardId) -> String {
        self.0.borrow_mut().insert(card.clone());
        format!("#card-{card}")
    }
}

/// A document, and the Content-Security-Policy that lets only its own style and script apply.
pub struct Document {
    pub html: String,
    pub policy: String,
}

/// "2027-01-04 09:00 UTC"
pub fn moment(time: Time) -> String {
    let text = time.to_string().replace('T', " ");
    format!("{} UTC", text.rsplit_once(':').map_or(&*text, |(minute, _)| minute))
}

/// The part of the page that changes with the board.
pub fn content(board: &mut Board, overview: &Overview, links: &Links) -> Result<Html> {
    let absence = board.absence().map(|absence| {
        let hint = absence.hint.as_deref().map(columns::sentence);
        html!("<p class='panel'>{}: {}</p>", absence.message, hint)
    });
    Ok(html!(
        "<div class='board'>{}{}</div><div class='panels'>{}{}</div>{}<footer>As of {}</footer>",
        absence,
        columns::columns(overview, links),
        gap::panel(&overview::gap(board, WAITS)?, links),
        scorecard::panel(board)?,
        graph::panel(&overview::graph(board, NODES)?, links),
        moment(board.now()),
    ))
}

/// The page that keeps asking its server for news.
pub fn live(board: &mut Board, limit: usize) -> Result<Document> {
    let overview = overview::overview(board, &Query::default(), limit)?;
    document(&overview, "live", "Live", content(board, &overview, &Links::default())?, None)
}

/// The page as one file that needs nothing else, with `limit` cards of each column.
pub fn snapshot(board: &mut Board, limit: usize) -> Result<String> {
    let (overview, links) =
        (overview::overview(board, &Query::default(), limit)?, Links::default());
    let content = content(board, &overview, &links)?;
    let template = |id: &CardId| {
        Ok(html!("<template id='story-{}'>{}</template>", id, story::story(board, id.as_str())?))
    };
    let stories = links.0.take().iter().map(template).collect::<Result<_>>()?;
    Ok(document(&overview, "file", &moment(board.now()), content, Some(stories))?.html)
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
<link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath d='M3 2v12M8 2v7M13 2v10' stroke='%231f9d6b' stroke-width='3.5'/%3E%3C/svg%3E">
<style nonce="{3}">{4}</style>
<header>
<h1>{2} <span>git board</span></h1>
<nav><a href="#gap">Landing</a> <a href="#scorecard">Scorecard</a> <a href="#graph">Dependencies</a></nav>
<input id="filter" type="search" aria-label="Filter" placeholder="Filter: words, label:x, owner:x, priority:1" maxlength="500" autocomplete="off" spellcheck="false">
<p id="status" role="status">{5}</p>
<button id="theme" type="button" aria-label="Switch between light and dark" title="Light or dark (t)">◐</button>
</header>
<main>{6}</main>
<dialog aria-label="Card"><button id="close" type="button" aria-label="Close">×</button><div id="story"></div></dialog>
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
    );
    Ok(Document { html: html.into_string(), policy })
}
