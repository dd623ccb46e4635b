//! One card: its next step, its details, and its timeline from claim to landing commit.

use maud::{Markup, html};

use super::links::Medium;
use super::markdown::markdown;
use super::text::{in_words, sentence, utc_minute};
use super::title::{Tab, title};
use super::{forms, output};
use crate::error::Result;
use crate::model::{Action, Card, Event, State};
use crate::ops::Board;
use crate::ops::drift::FindingState;
use crate::ops::overview::CardView;
use crate::ops::show::Entry;
use crate::render::attention::advice;
use crate::render::story::{Detail, event_text, heading};
use crate::render::views::{next_step, other_details};

pub fn story(board: &Board, view: &CardView, medium: Medium<'_>) -> Result<Markup> {
    let story = &view.story;
    let card = &story.card;
    let details = other_details(view, board.now());
    Ok(html! {
        article {
            (title(card, Tab::Card, medium))
            @if let Some(item) = &view.attention {
                p.next.attention { (in_words(&advice(item, board.now()))) }
            } @else if let Some(next) = next_step(view, board.now()) {
                p.next { b { "Next: " } (sentence(&next)) }
            }
            @if medium.is_live() && card.state == State::Held { (forms::answer(card)) }
            dl {
                @for group in details.chunk_by(|one, next| one.label == next.label) { (rows(group)) }
                @for (relation, cards) in &view.relatives {
                    dt { (relation) }
                    dd.relatives data-key=(relation) { @for card in cards { (medium.mention(card)) } }
                }
            }
            @if !card.body.is_empty() { section.description { (markdown(&card.body)) } }
            h3 {
                "Timeline "
                @if story.events.len() < story.events_total {
                    small { "the last " (story.events.len()) " of " (story.events_total) " events; "
                        a.link href={ "#history-" (card.id) } { "show all" } }
                }
            }
            ol.timeline {
                @for entry in &story.events { (timeline_item(board, entry, card, medium)?) }
            }
            @if medium.is_live() { (forms::note(card)) }
        }
    })
}

/// Details of one label.
fn rows(details: &[Detail]) -> Markup {
    let present = details.iter().filter(|detail| detail.value.width() > 0);
    html! {
        @for (n, Detail { label, value, is_advice }) in present.enumerate() {
            @if n == 0 { dt { (label) } }
            // The backticks in a card's own text are not markup.
            dd { @if *is_advice { (sentence(&value.render(false))) } @else { (value) } }
        }
    }
}

/// The state in whose colour an event is drawn.
fn tone(entry: &Entry) -> State {
    let good_or_bad = |is_good| if is_good { State::Done } else { State::Reverted };
    match &entry.record.event.action {
        _ if !entry.record.applied => State::Open,
        Action::Start(_) => State::Started,
        Action::Submit(_) => State::Submitted,
        Action::Observe(seen) => seen.state,
        Action::Evidence(run) => good_or_bad(run.passed),
        Action::Review { passed, .. } => good_or_bad(*passed),
        Action::Finding(_) if entry.finding == Some(FindingState::Open) => State::Reverted,
        _ => State::Open,
    }
}

fn timeline_item(board: &Board, entry: &Entry, card: &Card, medium: Medium<'_>) -> Result<Markup> {
    let Event { id, action, at, actor, .. } = &entry.record.event;
    let cells = heading(entry, board.now());
    let is_settled = matches!(entry.finding, Some(FindingState::Mended | FindingState::Waived));
    Ok(html! {
        li.(tone(entry)).settled[is_settled] data-key=(id) {
            @if let [when, _, what] = &cells[..] {
                p { b { bdi { (actor) } } " " span { (what) } " " time datetime=(at) title=(utc_minute(*at)) { (when) } }
            }
            @if let Some(text) = event_text(entry, card) { blockquote { (text) } }
            @if matches!(action, Action::Evidence(run) if run.has_output()) {
                @if medium.is_live() { (output::on_demand(id)) } @else { (output::for_file(board, &entry.record.event)?) }
            }
        }
    })
}
