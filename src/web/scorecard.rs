//! The scorecard's main figures and charts, each with its window and its count.

use maud::{Markup, html};

use super::text::thousands;
use crate::error::Result;
use crate::model::Seconds;
use crate::model::text::count;
use crate::ops::Board;
use crate::ops::stats::{Bucket, Scorecard, Spread, Window, stats};

const MAX_REMARKS: usize = 3;

pub fn panel(board: &mut Board) -> Result<Markup> {
    let now = board.now();
    let mut last = |hours| stats(board, &Window::last(Seconds::hours(hours), now)?, None);
    let day = last(24)?;
    let week = last(7 * 24)?;
    Ok(html! {
        section.panel #scorecard {
            h2 { "Scorecard " small { "the last 7 days, to " (week.window.show(week.window.to)) } }
            div.figures { (figures(&week)) }
            div.charts {
                (chart("By hour", "24 hours", &day.hours))
                (chart("By day", "7 days", &week.days))
            }
            @for remark in week.ceremony.iter().take(MAX_REMARKS) { p.why { (remark.message) } }
        }
    })
}

fn figures(scorecard: &Scorecard) -> Markup {
    let median = |name, spread: &Spread| {
        let value = spread.median.map_or("–".into(), |median| median.to_string());
        (value, name, format!("median of {}", thousands(spread.count)))
    };
    let counts = &scorecard.counts;
    let runs = scorecard.gates.values().map(|gate| gate.passed + gate.failed).sum();
    let finished = thousands(counts.done + counts.forced);
    let figures = [
        (thousands(counts.done), "done", format!("{:.1} a day", scorecard.per_day)),
        median("lead time", &scorecard.lead_time),
        median("wait to land", &scorecard.wait),
        (thousands(counts.forced), "forced", format!("of {finished} finished")),
        (thousands(counts.gate_failures), "gate failures", format!("in {}", count(runs, "run"))),
        (thousands(counts.reverts), "reverted", "seen on the trunk".into()),
    ];
    html! {
        @for (value, name, basis) in figures { p { b { (value) } " " (name) " " small { (basis) } } }
    }
}

/// A bar for the cards that became done in each bucket.
fn chart(title: &str, window: &str, buckets: &[Bucket]) -> Markup {
    let most = buckets.iter().map(|bucket| bucket.done).max().unwrap_or(0);
    let total = buckets.iter().map(|bucket| bucket.done).sum();
    let pitch = 100.0 / buckets.len() as f64;
    let percent = |share: f64| format!("{share:.2}%");
    let without_year = |bucket: Option<&Bucket>| {
        let (_, rest) = bucket.and_then(|bucket| bucket.label.split_once('-')).unwrap_or_default();
        rest.to_owned()
    };
    html! {
        div {
            h3 { (title) " " small { (thousands(total)) " done in " (window) } }
            svg.chart role="img" aria-label={ (title) ": at most " (most) " done" } {
                @for (n, bucket) in buckets.iter().enumerate() {
                    @let height = 100.0 * bucket.done as f64 / most.max(1) as f64;
                    rect x=(percent((n as f64 + 0.12) * pitch)) y=(percent(100.0 - height))
                        width=(percent(0.76 * pitch)) height=(percent(height)) rx="2" {
                        title { (bucket.label) ": " (bucket.done) " done" }
                    }
                }
            }
            p.axis {
                span { (without_year(buckets.first())) }
                span { "peak " (most) }
                span { (without_year(buckets.last())) }
            }
        }
    }
}
