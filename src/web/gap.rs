//! The gap between submitted and landed, as bars on one scale.

use maud::{Markup, html};

use super::links::Links;
use super::text::thousands;
use crate::ops::overview::{LandingWaits, Wait};
use crate::render::line::line;

pub fn panel(gap: &LandingWaits, links: &Links) -> Markup {
    let longest = gap.waiting.iter().chain(&gap.landed).filter_map(|wait| wait.length).max();
    let full_scale = f64::from(longest.unwrap_or_default().0.max(1));
    let bars = |waits: &[Wait], nothing: &str| {
        html! {
            @if waits.is_empty() {
                p.note { (nothing) }
            } @else {
                ol.bars { @for wait in waits { (bar(wait, full_scale, links)) } }
            }
        }
    };
    html! {
        section.panel #gap {
            h2 { "From submitted to landed" }
            h3 {
                "Still waiting "
                @if gap.waiting_total > gap.waiting.len() {
                    small { "the " (gap.waiting.len()) " oldest of " (thousands(gap.waiting_total)) }
                }
            }
            (bars(&gap.waiting, "No submission is waiting."))
            h3 { "Confirmed last " small { "how long each waited" } }
            (bars(&gap.landed, "Nothing has landed yet."))
        }
    }
}

fn bar(Wait { card, length }: &Wait, full_scale: f64, links: &Links) -> Markup {
    let percent = length.map_or(0.0, |length| (100.0 * f64::from(length.0) / full_scale).max(1.5));
    html! {
        li.(card.state) data-key=(card.id) {
            a href=(links.to(&card.id)) {
                span { (line(&card.title).fit(80)) }
                svg aria-hidden="true" {
                    rect width=(format!("{percent:.2}%")) height="100%" rx="3" {}
                }
                b { @if let Some(length) = length { (length) } @else { "unknown" } }
            }
        }
    }
}
