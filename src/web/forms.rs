//! The forms with which the page writes. `writes.rs` receives them.

use maud::{Markup, html};

use super::html::exact;
use super::links::Medium;
use super::title::{Tab, title};
use crate::model::{Card, CurrentCard, EventId, Sha};

/// A form that the script posts to `action`. A refusal appears in it, above its buttons.
fn form(action: &str, card: Option<&Card>, fields: Markup, buttons: Markup) -> Markup {
    html! {
        form action=(action) data-key=(action) {
            @if let Some(card) = card { input type="hidden" name="card" value=(card.id); }
            (fields)
            p.refusal role="alert" data-own {}
            p.buttons { (buttons) }
        }
    }
}

fn text_box(label: &str, is_required: bool) -> Markup {
    html! { textarea name="text" rows="3" dir="auto" aria-label=(label) placeholder=(label) required[is_required] {} }
}

pub fn answer(card: &Card) -> Markup {
    let fields = html! {
        @if let Some(reason) = &card.reason { blockquote { (reason) } }
        input type="hidden" name="asked_by" value=(card.stamp);
        (text_box("Your answer", true))
    };
    let button = html! { button.primary { "Answer and hand it out again" } };
    // With a key of its own, a later question does not take over what was typed for this one.
    html! { div data-key=(card.stamp) { (form("answer", Some(card), fields, button)) } }
}

pub fn note(card: &Card) -> Markup {
    let fields = text_box("A note, which the worker's brief will have", true);
    form("note", Some(card), fields, html! { button { "Add the note" } })
}

/// `head` is the submission whose diff is on the screen. Unsubmitted work can only get a note.
pub fn review(card: &Card, head: Option<&Sha>) -> Markup {
    let fields = html! {
        @if let Some(head) = head { input type="hidden" name="head" value=(head); }
        (text_box("Your comment. To comment on a line, click its number.", false))
    };
    let buttons = html! {
        @if head.is_some() {
            button.primary.done name="passed" value="true" { "Pass" }
            button.primary.reverted name="passed" value="false" { "Fail" }
        }
        button formaction="note" { "Send as a note" }
    };
    form("review", Some(card), fields, buttons)
}

/// The fields that `add` and `edit` share. The script leaves out those that were not changed.
fn card_fields(card: Option<&Card>) -> Markup {
    let priority = card.map_or(Card::DEFAULT_PRIORITY, |card| card.priority);
    html! {
        label { "Title" input name="title" dir="auto" value=[card.map(|card| exact(&card.title))] required autocomplete="off"; }
        label {
            "Description, in Markdown"
            textarea name="body" rows="12" dir="auto" { @if let Some(card) = card { (exact(&card.body)) } }
        }
        div.row {
            label { "Labels, with commas between them" input name="labels" value=[card.map(labels)] autocomplete="off"; }
            label { "Assignee" input name="assignee" value=[card.and_then(|card| card.assignee.as_ref())] autocomplete="off"; }
            label {
                "Priority (0 is first)"
                input name="priority" type="number" min="0" max=(Card::LOWEST_PRIORITY) value=(priority) required;
            }
        }
    }
}

fn labels(card: &Card) -> String {
    card.labels.join(", ")
}

/// Names the last edit of a field, so that saving cannot undo one that was made meanwhile.
pub fn last_edit<'a>(card: &'a Card, field: &str) -> &'a str {
    card.edits.get(field).map_or("", EventId::as_str)
}

pub fn add() -> Markup {
    let buttons = html! { button.primary { "Add" } button type="reset" { "Cancel" } };
    html! { article { h2 { "New card" } (form("add", None, card_fields(None), buttons)) } }
}

pub fn edit(card: &CurrentCard) -> Markup {
    let fields = html! {
        @for field in ["title", "body", "priority", "assignee"] {
            input type="hidden" name={ (field) "_over" } value=(last_edit(card, field));
        }
        input type="hidden" name="old_labels" value=(labels(card));
        (card_fields(Some(card)))
    };
    let buttons = html! { button.primary { "Save" } button type="reset" { "Cancel" } };
    html! {
        article { (title(card, Tab::Edit, Medium::Live)) (form("edit", Some(card), fields, buttons)) }
    }
}
