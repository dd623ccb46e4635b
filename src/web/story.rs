//! One card: its facts, and its timeline from claim through evidence to landing commit.

use super::columns::sentence;
use super::html::{Html, html};
use super::page::moment;
use crate::error::Result;
use crate::model::text::{head, tail};
use crate::model::{Action, Card, Event, State};
use crate::ops::show::{Entry, show};
use crate::ops::{Board, run};
use crate::render::line::{Line, line};
use crate::render::story::{facts, heading, said};

const MOST_EVENTS: usize = 100;
/// How many of the latest runs come with their output.
const MOST_RUNS: usize = 3;
/// How much is shown of a text, and of each end of a run's output, in columns or bytes.
const MOST_TEXT: usize = 4000;

pub fn story(board: &mut Board, id: &str) -> Result<Html> {
    let story = show(board, Some(id), Some(MOST_EVENTS))?;
    let card = &story.card;
    let fact = |(name, value): (&str, Line)| {
        let value = value.fit(MOST_TEXT).render(false);
        // The other facts hold the card's own text, whose backticks are no markup.
        let shown = if name == "Attention" { sentence(&value) } else { html!("{}", value) };
        (!value.is_empty()).then(|| html!("<dt>{}</dt><dd>{}</dd>", name, shown))
    };
    let (mut runs, mut steps) = (0, Vec::new());
    for entry in story.events.iter().rev() {
        let is_run = matches!(entry.record.event.action, Action::Evidence(_));
        runs += usize::from(is_run);
        let output = (is_run && runs <= MOST_RUNS).then(|| output(board, &entry.record.event));
        steps.push(step(board, entry, card, output.transpose()?));
    }
    let cut = (story.events.len() < story.events_total)
        .then(|| format!("the last {} of {} events", story.events.len(), story.events_total));
    Ok(html!(
        "<article class='{0}'><p class='meta'><span class='state'>{0}</span><code class='id'>{1}</code></p>\
         <h2>{2}</h2><dl>{3}</dl>{4}<h3>Timeline <small>{5}</small></h3><ol class='timeline'>{6}</ol></article>",
        card.state,
        card.id,
        line(&card.title),
        facts(&story, board.now()).into_iter().filter_map(fact).collect::<Html>(),
        (!card.body.is_empty()).then(|| quote(&card.body)),
        cut,
        steps.into_iter().rev().collect::<Html>(),
    ))
}

fn quote(text: &str) -> Html {
    let start = head(text, MOST_TEXT);
    let cut = (start.len() < text.len()).then(|| sentence("… (`git board show` has the rest)"));
    html!("<blockquote>{}{}</blockquote>", start, cut)
}

fn step(board: &Board, entry: &Entry, card: &Card, output: Option<Html>) -> Html {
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
    let what = cells.pop().map(|what| what.fit(MOST_TEXT));
    html!(
        "<li class='{}'><p><b>{}</b> {} <time datetime='{}' title='{}'>{}</time></p>{}{}</li>",
        tone.unwrap_or(State::Open),
        line(actor),
        what,
        at,
        moment(*at),
        cells.first(),
        said(entry, card).map(quote),
        output,
    )
}

/// The end of what a run printed, where a failure's cause usually is.
fn output(board: &Board, event: &Event) -> Result<Html> {
    let printed = run::output(board, None, Some(event.id.as_str()))?;
    let stream = |text: &String| {
        let plain = anstream::adapter::strip_str(text).to_string();
        let end = tail(&plain, MOST_TEXT);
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
