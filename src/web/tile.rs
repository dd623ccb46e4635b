//! A card in a list, and the end of a list that is cut.

use maud::{Markup, html};

use super::links::Links;
use super::text::thousands;
use crate::model::{Card, CurrentCard};
use crate::render::line::line;

const MAX_LABELS: usize = 3;

/// `below` is outside the link, so that its text can be selected.
pub fn tile(card: &CurrentCard, remark: Markup, below: Markup, links: &Links) -> Markup {
    // A file has no server, so its script filters by these terms.
    let mut terms: Vec<_> = card.labels.iter().map(|label| format!("label:{label}")).collect();
    terms.extend(card.owner.iter().map(|owner| format!("owner:{owner}")));
    terms.push(format!("priority:{}", card.priority));
    html! {
        li data-key=(card.id) data-terms=(terms.join("\n")) {
            a.card href=(links.to(&card.id)) {
                h3 dir="auto" { (line(&card.title).fit(200)) }
                p.meta {
                    code.id { (card.id) }
                    @if let Some(key) = card.own_id() { code.id { (key) } }
                    @if card.priority != Card::DEFAULT_PRIORITY {
                        span class={ "p" (card.priority) } { "P" (card.priority) }
                    }
                    @if let Some(owner) = &card.owner {
                        span.owner title=(owner) { (owner) }
                    } @else if let Some(assignee) = &card.assignee {
                        span { "for " bdi { (assignee) } }
                    }
                    @for label in card.labels.iter().take(MAX_LABELS) { span.label title=(label) { (label) } }
                    (remark)
                }
            }
            (below)
        }
    }
}

/// The way to the cards of a list that are not `shown`.
pub fn more(shown: usize, total: usize, is_live: bool) -> Markup {
    let rest = thousands(total.saturating_sub(shown));
    html! {
        @if total > shown {
            li.more.note data-key="more" {
                @if is_live {
                    button type="button" data-limit=(2 * shown.max(1)) { "Show more (" (rest) " left)" }
                } @else {
                    (rest) " more are not in this file, and its filter does not search them; "
                    code { "web --out FILE --limit 0" } " includes all"
                }
            }
        }
    }
}
