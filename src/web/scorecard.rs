//! The scorecard's main figures and charts, each with its window and its count.

use super::html::{Html, html};
use super::text::thousands;
use crate::error::Result;
use crate::model::Seconds;
use crate::model::text::count;
use crate::ops::Board;
use crate::ops::stats::{Bucket, Scorecard, Spread, Window, stats};

const MAX_REMARKS: usize = 3;

pub fn panel(board: &mut Board) -> Result<Html> {
    let now = board.now();
    let mut last = |hours| stats(board, &Window::last(Seconds::hours(hours), now)?, None);
    let day = last(24)?;
    let week = last(7 * 24)?;
    let remarks = week.ceremony.iter().take(MAX_REMARKS);
    Ok(html!(
        "<section class='panel' id='scorecard'>\
         <h2>Scorecard <small>the last 7 days, to {}</small></h2>\
         <div class='figures'>{}</div><div class='charts'>{}{}</div>{}</section>",
        week.window.show(week.window.to),
        figures(&week),
        chart("By hour", "24 hours", &day.hours),
        chart("By day", "7 days", &week.days),
        remarks.map(|remark| html!("<p class='why'>{}</p>", remark.message)).collect::<Html>(),
    ))
}

fn figures(scorecard: &Scorecard) -> Html {
    let median = |name, spread: &Spread| {
        let value = spread.median.map_or("–".into(), |median| median.to_string());
        (value, name, format!("median of {}", thousands(spread.count)))
    };
    let counts = &scorecard.counts;
    let runs = scorecard.gates.values().map(|gate| gate.passed + gate.failed).sum();
    let finished = thousands(counts.done + counts.forced);
    let figures = [
        (thousands(counts.done), "landed", format!("{:.1} a day", scorecard.per_day)),
        median("lead time", &scorecard.lead_time),
        median("wait to land", &scorecard.wait),
        (thousands(counts.forced), "forced", format!("of {finished} finished")),
        (thousands(counts.gate_failures), "gate failures", format!("in {}", count(runs, "run"))),
        (thousands(counts.reverts), "reverted", "seen on the trunk".into()),
    ];
    let figure = |(value, name, basis): (String, &str, String)| {
        html!("<p><b>{}</b> {} <small>{}</small></p>", value, name, basis)
    };
    figures.into_iter().map(figure).collect()
}

/// A bar for the landings of each bucket.
fn chart(title: &str, window: &str, buckets: &[Bucket]) -> Html {
    let most = buckets.iter().map(|bucket| bucket.done).max().unwrap_or(0);
    let pitch = 100.0 / buckets.len() as f64;
    let bar = |(n, bucket): (usize, &Bucket)| {
        let height = 100.0 * bucket.done as f64 / most.max(1) as f64;
        html!(
            "<rect x='{}%' y='{}%' width='{}%' height='{}%' rx='2'>\
             <title>{}: {} landed</title></rect>",
            (n as f64 + 0.12) * pitch,
            100.0 - height,
            0.76 * pitch,
            height,
            bucket.label,
            bucket.done,
        )
    };
    // Without the year.
    let label = |bucket: Option<&Bucket>| Some(bucket?.label.split_once('-')?.1.to_owned());
    html!(
        "<div><h3>{0} <small>{1} landed in {2}</small></h3>\
         <svg class='chart' role='img' aria-label='{0}: at most {3} landed'>{4}</svg>\
         <p class='axis'><span>{5}</span><span>peak {3}</span><span>{6}</span></p></div>",
        title,
        thousands(buckets.iter().map(|bucket| bucket.done).sum()),
        window,
        most,
        buckets.iter().enumerate().map(bar).collect::<Html>(),
        label(buckets.first()),
        label(buckets.last()),
    )
}
