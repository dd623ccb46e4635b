//! The gap between submitted and landed, as bars on one scale.

use super::html::{Html, html};
use super::links::Links;
use super::text::thousands;
use crate::ops::overview::{LandingWaits, Wait};
use crate::render::line::line;

pub fn panel(gap: &LandingWaits, links: &Links) -> Html {
    let longest = gap.waiting.iter().chain(&gap.landed).filter_map(|wait| wait.length).max();
    let full_scale = f64::from(longest.unwrap_or_default().0.max(1));
    let bar = |Wait { card, length }: &Wait| {
        let share = f64::from(length.unwrap_or_default().0) / full_scale;
        html!(
            "<li class='{}'><a href='{}'><span>{}</span>\
             <svg aria-hidden='true'><rect width='{}%' height='100%' rx='3'/></svg>\
             <b>{}</b></a></li>",
            card.state,
            links.to(&card.id),
            line(&card.title).fit(80),
            length.map_or(0.0, |_| (100.0 * share).max(1.5)),
            length.map_or("unknown".into(), |length| length.to_string()),
        )
    };
    let bars = |waits: &[Wait], nothing: &str| match waits {
        [] => html!("<p class='note'>{}</p>", nothing),
        _ => html!("<ol class='bars'>{}</ol>", waits.iter().map(bar).collect::<Html>()),
    };
    let cut = (gap.waiting_total > gap.waiting.len())
        .then(|| format!("the {} oldest of {}", gap.waiting.len(), thousands(gap.waiting_total)));
    html!(
        "<section class='panel' id='gap'><h2>From submitted to landed</h2>\
         <h3>Still waiting <small>{}</small></h3>{}\
         <h3>Confirmed last <small>how long each waited</small></h3>{}</section>",
        cut,
        bars(&gap.waiting, "No submission is waiting."),
        bars(&gap.landed, "Nothing has landed yet."),
    )
}
