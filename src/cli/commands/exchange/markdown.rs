//! The board as one Markdown document, in which cards' text stays text.

use crate::model::text::{fence, markdown};
use crate::model::{Action, List, State};
use crate::ops::exchange::CardWithEvents;
use crate::render::event;
use crate::render::line::line;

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

pub fn card(CardWithEvents { card, events }: &CardWithEvents) -> String {
    let mut text =
        format!("\n### `{}` {}\n\n- priority: {}\n", card.id, inline(&card.title), card.priority);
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
    if !card.body.is_empty() {
        text += &format!("\n{}", fenced(&card.body, ""));
    }
    if !card.criteria.is_empty() {
        text += "\nCriteria:\n\n";
        text.extend(card.criteria.iter().map(|criterion| format!("- {}\n", inline(criterion))));
    }
    text += "\nHistory:\n\n";
    for record in
        events.iter().filter(|record| !matches!(record.event.action, Action::Renew { .. }))
    {
        let (what, said) = event::describe(record);
        text += &format!("- {} {} {}", record.event.at, inline(&record.event.actor), inline(&what));
        text += &match said {
            Some(said) if said.contains('\n') => format!(":\n{}", fenced(said, "  ")),
            Some(said) => format!(": {}\n", inline(said)),
            None => "\n".to_owned(),
        };
    }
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
