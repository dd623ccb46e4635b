//! The board as one Markdown document, in which the cards' own text is never read as markup.

use crate::model::text::{fence, markdown};
use crate::model::{Action, CurrentCard, List, State};
use crate::ops::exchange::CardWithEvents;
use crate::render::event;
use crate::render::line::line;
use crate::store::Record;

/// Text on one line, with no markup.
fn inline(text: &str) -> String {
    markdown(&line(text).render(false))
}

/// Text as it was written, in a fence that it cannot close.
fn fenced(text: &str, indent: &str) -> String {
    let fence = fence(text);
    let row =
        |row: &str| format!("{}\n", line(indent).text(row.replace('\t', "    ")).render(false));
    format!("{indent}{fence}text\n{}{indent}{fence}\n", text.lines().map(row).collect::<String>())
}

/// A list item for each of the card's fields that has a value.
fn field_list(card: &CurrentCard) -> String {
    let mut text = format!("- priority: {}\n", card.priority);
    let lists = List::ALL.iter().filter(|list| **list != List::Criteria);
    let facts = [
        ("owner", card.owner.clone()),
        ("reason", card.reason.clone()),
        ("parent", card.parent.as_ref().map(ToString::to_string)),
        ("due", card.due.map(|due| due.to_string())),
        ("deferred until", card.defer.map(|until| until.to_string())),
        ("from", card.source.as_ref().map(|source| format!("{} {}", source.from, source.key))),
    ];
    let facts = facts
        .into_iter()
        .chain(lists.map(|&list| (list.as_str(), Some(card.list(list).join(", ")))));
    let extra = card.extra.iter().map(|(name, value)| {
        (name.as_str(), Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    });
    for (name, value) in facts.chain(extra) {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            text += &format!("- {}: {}\n", inline(name), inline(&value));
        }
    }
    text
}

fn history_item(record: &Record) -> String {
    let (what, text) = event::describe(record);
    let item = format!("- {} {} {}", record.event.at, inline(&record.event.actor), inline(&what));
    match text {
        Some(text) if text.contains('\n') => format!("{item}:\n{}", fenced(text, "  ")),
        Some(text) => format!("{item}: {}\n", inline(text)),
        None => format!("{item}\n"),
    }
}

pub fn card(CardWithEvents { card, events }: &CardWithEvents) -> String {
    let mut text = format!("\n### `{}` {}\n\n{}", card.id, inline(&card.title), field_list(card));
    if !card.body.is_empty() {
        text += &format!("\n{}", fenced(&card.body, ""));
    }
    if !card.criteria.is_empty() {
        text += "\nCriteria:\n\n";
        text.extend(card.criteria.iter().map(|criterion| format!("- {}\n", inline(criterion))));
    }
    text += "\nHistory:\n\n";
    let is_shown = |record: &&Record| !matches!(record.event.action, Action::Renew { .. });
    text.extend(events.iter().filter(is_shown).map(history_item));
    text
}

/// The cards under a heading for each state.
pub fn board(cards: &[(State, String)]) -> String {
    let mut text = "# Board\n".to_owned();
    for group in cards.chunk_by(|a, b| a.0 == b.0) {
        text += &format!("\n## {} ({})\n", group[0].0, group.len());
        text.extend(group.iter().map(|(_, card)| card.as_str()));
    }
    text
}
