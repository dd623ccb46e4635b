//! What needs attention: the board's problems, and then its cards.

use maud::{Markup, html};

use super::links::Links;
use super::text::{in_words, thousands};
use super::tile::{more, tile};
use crate::model::State;
use crate::ops::Attention;
use crate::ops::overview::Overview;
use crate::render::attention::{advice, problem};

pub fn inbox(overview: &Overview, links: &Links, is_live: bool) -> Markup {
    let total = overview.problems.len() + overview.attention_total;
    html! {
        @if total > 0 {
            section.lane.attention #inbox {
                h2 { "Needs attention " b { (thousands(total)) } }
                ol #attention {
                    @for each in &overview.problems { li.problem { p.why { (in_words(&problem(each))) } } }
                    @for item in &overview.attention {
                        @let why = html! {
                            p.why {
                                (in_words(&advice(item, overview.now)))
                                @if is_live { (shortcut(item)) }
                            }
                        };
                        (tile(&item.card, html! { span.remark { (item.card.state) } }, why, links))
                    }
                    (more(overview.attention.len(), overview.attention_total, is_live))
                }
            }
        }
    }
}

/// A link to where the page can deal with the item.
fn shortcut(Attention { card, .. }: &Attention) -> Markup {
    html! {
        @if card.state == State::Held {
            " " a.link href={ "#card-" (card.id) } { "Answer" }
        } @else if card.submission().is_some() {
            " " a.link href={ "#diff-" (card.id) } { "Read the diff" }
        }
    }
}
