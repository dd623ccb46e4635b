//! The inbox, and a column for each state.

use maud::{Markup, html};

use super::inbox::inbox;
use super::links::Links;
use super::text::thousands;
use super::tile::{more, tile};
use crate::model::text::count;
use crate::model::{State, Time};
use crate::ops::overview::{Column, Overview, Tile};
use crate::render;

/// The columns that are folded away, unless there is a filter.
const FOLDED: [State; 3] = [State::Held, State::Closed, State::Dropped];

pub fn lanes(overview: &Overview, links: &Links, is_live: bool) -> Markup {
    let shown = overview.columns.iter().filter(|column| !overview.is_filtered || column.total > 0);
    let (folded, open): (Vec<_>, Vec<_>) =
        shown.partition(|column| !overview.is_filtered && FOLDED.contains(&column.state));
    let columns = |columns: &[&Column]| {
        html! { @for each in columns { (column(each, overview.now, links, is_live)) } }
    };
    let count = |column: &&Column| format!("{} {}", thousands(column.total), column.state);
    html! {
        div.lanes.filtered[overview.is_filtered] {
            (inbox(overview, links, is_live))
            div.columns #flow { (columns(&open)) }
            @if !folded.is_empty() {
                details #folded {
                    summary { (folded.iter().map(count).collect::<Vec<_>>().join(" · ")) }
                    div.columns { (columns(&folded)) }
                }
            }
            p.nothing { "No card matches the filter." }
        }
    }
}

fn column(column: &Column, now: Time, links: &Links, is_live: bool) -> Markup {
    let meaning = match column.state {
        State::Open => "not claimed",
        State::Started => "in somebody's hands",
        State::Submitted => "not on the trunk yet",
        State::Done => "seen on the trunk",
        State::Held => "set aside",
        State::Closed => "on somebody's word",
        _ => "will not be done",
    };
    html! {
        section.lane.(column.state) data-key=(column.state) {
            h2 { b { (thousands(column.total)) } " " (column.state) " " small { (meaning) } }
            ol id=(column.state) {
                @for each in &column.cards {
                    @let remarks = html! {
                        @if let Some(gate) = &each.failed_gate { span.failed { "gate " (gate) " failed" } }
                        span.remark { (remark(each, now)) }
                    };
                    (tile(&each.card, remarks, html! {}, links))
                }
                (more(column.cards.len(), column.total, is_live))
            }
        }
    }
}

/// A short note on a card: what it waits for, or how long it has been in its state.
fn remark(Tile { card, blockers, .. }: &Tile, now: Time) -> String {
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
