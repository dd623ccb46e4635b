//! What needs attention, and a column for each state.

use super::html::{Html, html};
use super::links::Links;
use super::text::{sentence, thousands};
use crate::model::text::count;
use crate::model::{Card, CurrentCard, State, Time};
use crate::ops::overview::{Column, Overview, Tile};
use crate::render;
use crate::render::attention::why;
use crate::render::line::line;

const MAX_LABELS: usize = 3;
/// The columns that are folded away.
const FOLDED: [State; 3] = [State::Held, State::Closed, State::Dropped];

pub fn columns(overview: &Overview, links: &Links) -> Html {
    let (folded, open): (Vec<_>, Vec<_>) =
        overview.columns.iter().partition(|column| FOLDED.contains(&column.state));
    let markup = |columns: &[&Column]| -> Html {
        columns.iter().map(|each| column(each, overview.now, links)).collect()
    };
    let count = |column: &&Column| format!("{} {}", thousands(column.total), column.state);
    let details = (!folded.is_empty()).then(|| {
        html!(
            "<details id='folded'><summary>{}</summary><div class='columns'>{}</div></details>",
            folded.iter().map(count).collect::<Vec<_>>().join(" · "),
            markup(&folded)
        )
    });
    let attention = attention(overview, links);
    html!("{}<div class='columns' id='flow'>{}</div>{}", attention, markup(&open), details)
}

fn attention(overview: &Overview, links: &Links) -> Option<Html> {
    let items = overview.attention.iter().map(|item| {
        let reason = html!("<p class='why'>{}</p>", sentence(&why(item, overview.now)));
        tile(&item.card, item.card.state.as_str(), Some(reason), links)
    });
    (overview.attention_total > 0).then(|| {
        html!(
            "<section class='lane attention'><h2>Needs attention <b>{}</b></h2>\
             <ol id='attention'>{}{}</ol></section>",
            thousands(overview.attention_total),
            items.collect::<Html>(),
            more(overview.attention_total - overview.attention.len()),
        )
    })
}

fn more(left_out: usize) -> Option<Html> {
    (left_out > 0)
        .then(|| html!("<li class='note'>and {} more, not shown</li>", thousands(left_out)))
}

fn column(column: &Column, now: Time, links: &Links) -> Html {
    let meaning = match column.state {
        State::Open => "not claimed",
        State::Started => "in somebody's hands",
        State::Submitted => "not on the trunk yet",
        State::Done => "seen on the trunk",
        State::Held => "set aside",
        State::Closed => "on somebody's word",
        _ => "will not be done",
    };
    let tiles = column.cards.iter().map(|each| tile(&each.card, &remark(each, now), None, links));
    html!(
        "<section class='lane {0}'><h2><b>{1}</b> {0} <small>{2}</small></h2>\
         <ol id='{0}'>{3}{4}</ol></section>",
        column.state,
        thousands(column.total),
        meaning,
        tiles.collect::<Html>(),
        more(column.total - column.cards.len()),
    )
}

/// A short note on a card: what it waits for, or how long it has been in its state.
fn remark(Tile { card, blockers }: &Tile, now: Time) -> String {
    match (card.state, &card.claim, card.submission(), card.observation()) {
        _ if *blockers > 0 => format!("waits for {}", count(*blockers, "card")),
        (State::Open, Some(_), ..) => "claim expired".into(),
        (State::Started, Some(claim), ..) => render::ago(claim.at, now),
        (State::Submitted, _, Some(submission), _) => {
            format!("waiting {}", now.since(submission.at))
        }
        (State::Done, .., Some(landing)) => render::ago(landing.seen.committed, now),
        (State::Open, ..) => String::new(),
        _ => render::ago(card.updated, now),
    }
}

fn tile(card: &CurrentCard, remark: &str, reason: Option<Html>, links: &Links) -> Html {
    let labels = card.labels.iter().take(MAX_LABELS);
    let labels = labels.map(|label| html!("<span class='label'>{}</span>", line(label).fit(24)));
    let owner = card.owner.as_ref();
    // A snapshot has no server, so its script filters by these terms.
    let mut terms: Vec<_> = card.labels.iter().map(|label| format!("label:{label}")).collect();
    terms.extend(owner.map(|owner| format!("owner:{owner}")));
    terms.push(format!("priority:{}", card.priority));
    html!(
        "<li data-terms='{}'><a class='card' href='{}'><h3>{}</h3>{}<p class='meta'>\
         <code class='id'>{}</code>{}{}{}<span class='remark'>{}</span></p></a></li>",
        terms.join("\n"),
        links.to(&card.id),
        line(&card.title).fit(200),
        reason,
        card.id,
        (card.priority != Card::DEFAULT_PRIORITY)
            .then(|| html!("<span class='p{0}'>P{0}</span>", card.priority)),
        owner.map(|owner| html!("<span class='owner'>{}</span>", render::table::actor(owner))),
        labels.collect::<Html>(),
        remark,
    )
}
