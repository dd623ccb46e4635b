//! One card: its details, and its timeline from claim through evidence to landing commit.

use super::html::{Html, html};
use super::text::{sentence, utc_minute};
use crate::error::Result;
use crate::model::text::{head, tail};
use crate::model::{Action, Card, Event, State};
use crate::ops::Board;
use crate::ops::output::{Audience, output_of};
use crate::ops::show::{Entry, show};
use crate::render::line::line;
use crate::render::story::{Detail, details, event_text, heading};

const MAX_EVENTS: usize = 100;
/// How many of the latest runs come with their output.
const MAX_RUNS: usize = 3;
/// How much is shown of a text, and of each end of a run's output, in columns or bytes.
const MAX_TEXT: usize = 4000;

pub fn story(board: &mut Board, id: &str, audience: Audience) -> Result<Html> {
    let story = show(board, Some(id), Some(MAX_EVENTS))?;
    let card = &story.card;
    let mut runs = 0;
    let mut items = Vec::new();
    for entry in story.events.iter().rev() {
        let mut printed = None;
        if matches!(entry.record.event.action, Action::Evidence(_)) && runs < MAX_RUNS {
            printed = Some(output(board, &entry.record.event, audience)?);
            runs += 1;
        }
        items.push(timeline_item(board, entry, card, printed));
    }
    let cut = (story.events.len() < story.events_total)
        .then(|| format!("the last {} of {} events", story.events.len(), story.events_total));
    Ok(html!(
        "<article class='{0}'>\
         <p class='meta'><span class='state'>{0}</span><code class='id'>{1}</code></p>\
         <h2>{2}</h2><dl>{3}</dl>{4}\
         <h3>Timeline <small>{5}</small></h3><ol class='timeline'>{6}</ol></article>",
        card.state,
        card.id,
        line(&card.title),
        details(&story, board.now()).into_iter().filter_map(detail).collect::<Html>(),
        (!card.body.is_empty()).then(|| quote(&card.body)),
        cut,
        items.into_iter().rev().collect::<Html>(),
    ))
}

fn detail(Detail { label, value, is_advice }: Detail) -> Option<Html> {
    let value = value.fit(MAX_TEXT).render(false);
    if value.is_empty() {
        return None;
    }
    // The backticks in a card's own text are not markup.
    let shown = if is_advice { sentence(&value) } else { html!("{}", value) };
    Some(html!("<dt>{}</dt><dd>{}</dd>", label, shown))
}

fn quote(text: &str) -> Html {
    let start = head(text, MAX_TEXT);
    let cut = (start.len() < text.len()).then(|| sentence("… (`git board show` has the rest)"));
    html!("<blockquote>{}{}</blockquote>", start, cut)
}

fn timeline_item(board: &Board, entry: &Entry, card: &Card, output: Option<Html>) -> Html {
    let Event { action, at, actor, .. } = &entry.record.event;
    // The colour of the state that the event leads to.
    let tone = match action {
        _ if !entry.record.applied => None,
        Action::Start(_) => Some(State::Started),
        Action::Submit(_) => Some(State::Submitted),
        Action::Observe(seen) => Some(seen.state),
        Action::Evidence(run) => Some(if run.passed { State::Done } else { State::Reverted }),
        Action::Review { passed, .. } => Some(if *passed { State::Done } else { State::Reverted }),
        _ => None,
    };
    let mut cells = heading(entry, board.now());
    let what = cells.pop().map(|what| what.fit(MAX_TEXT));
    html!(
        "<li class='{}'><p><b>{}</b> {} <time datetime='{}' title='{}'>{}</time></p>{}{}</li>",
        tone.unwrap_or(State::Open),
        line(actor),
        what,
        at,
        utc_minute(*at),
        cells.first(),
        event_text(entry, card).map(quote),
        output,
    )
}

/// The end of what a run printed, where a failure's cause usually is.
fn output(board: &Board, event: &Event, audience: Audience) -> Result<Html> {
    let printed = output_of(board, event, audience)?;
    if let Some(absence) = printed.absent {
        return Ok(html!("<p><small>{}</small></p>", absence.message));
    }
    let stream = |text: &String| {
        let plain = anstream::adapter::strip_str(text).to_string();
        let end = tail(&plain, MAX_TEXT);
        let cut = (end.len() < plain.len())
            .then(|| format!("… `git board output --event {}` has the rest\n", event.id));
        html!("{}{}", cut, end)
    };
    let streams = [&printed.stdout, &printed.stderr];
    if streams.iter().all(|text| text.is_empty()) {
        return Ok(Html::default());
    }
    Ok(html!(
        "<details id='output-{}'><summary>Output</summary><pre>{}</pre></details>",
        event.id.as_str(),
        streams.into_iter().map(stream).collect::<Html>(),
    ))
}
