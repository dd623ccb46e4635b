//! Receiving the page's forms. Each does what the command of the same name does.

use axum::Form;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use maud::html;
use serde::Deserialize;

use super::forms::last_edit;
use super::html::finish;
use super::links::address;
use crate::error::{Code, Error, Result};
use crate::model::{Card, CurrentCard, Field, List};
use crate::ops::add::{NewCard, wanted_labels};
use crate::ops::edit::Changes;
use crate::ops::{self, Board, overview};
use crate::render;

/// Runs an operation, and answers with what it did and where the card is.
fn write(
    verb: &str,
    operation: impl FnOnce(&mut Board) -> Result<CurrentCard>,
) -> Result<Response> {
    let (mut board, _) = overview::open()?;
    let card = operation(&mut board)?;
    let notices = board.take_notices();
    let said = html! {
        p { (render::did(verb, &card)) }
        @for line in notices.iter().flat_map(render::notice) { p { (line) } }
    };
    let headers = [(header::CONTENT_LOCATION, address(&card.id))];
    Ok((headers, axum::response::Html(finish(said))).into_response())
}

#[derive(Deserialize)]
pub struct Text {
    card: String,
    #[serde(default)]
    text: String,
}

pub async fn note(Form(Text { card, text }): Form<Text>) -> Result<Response> {
    write("Noted on", |board| ops::note::note(board, Some(&card), &text))
}

#[derive(Deserialize)]
pub struct Answer {
    card: String,
    /// The event whose question was read.
    asked_by: String,
    #[serde(default)]
    text: String,
}

pub async fn answer(Form(Answer { card, asked_by, text }): Form<Answer>) -> Result<Response> {
    write("Answered", |board| ops::state::answer(board, &card, Some(&asked_by), &text))
}

#[derive(Deserialize)]
pub struct Review {
    card: String,
    /// The head whose diff was read.
    head: String,
    passed: bool,
    #[serde(default)]
    text: String,
}

pub async fn review(Form(Review { card, head, passed, text }): Form<Review>) -> Result<Response> {
    let comment = unless_blank(text);
    let verb = if passed { "Passed" } else { "Failed" };
    write(verb, |board| ops::review::review(board, &card, passed, comment.as_deref(), Some(&head)))
}

/// A field is absent if the user left it as it was.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CardFields {
    card: String,
    title: Option<String>,
    body: Option<String>,
    priority: Option<u8>,
    assignee: Option<String>,
    labels: Option<String>,
    /// The last edit of each field, and the labels, when the form was opened.
    title_over: String,
    body_over: String,
    priority_over: String,
    assignee_over: String,
    old_labels: String,
}

fn unless_blank(text: String) -> Option<String> {
    Some(text).filter(|text| !text.trim().is_empty())
}

fn split_labels(text: &str) -> Vec<String> {
    let mut labels = wanted_labels(&[text.to_owned()]);
    labels.retain(|label| !label.is_empty());
    labels
}

impl CardFields {
    fn checked_priority(&self) -> Result<Option<u8>> {
        if self.priority > Some(Card::LOWEST_PRIORITY) {
            let message = format!("a priority is 0 to {}", Card::LOWEST_PRIORITY);
            return Err(Error::new(Code::InvalidInput, message));
        }
        Ok(self.priority)
    }

    fn refuse_if_outdated(&self, card: &Card) -> Result<()> {
        for (field, is_changed, over) in [
            ("title", self.title.is_some(), &self.title_over),
            ("body", self.body.is_some(), &self.body_over),
            ("priority", self.priority.is_some(), &self.priority_over),
            ("assignee", self.assignee.is_some(), &self.assignee_over),
        ] {
            if is_changed && over != last_edit(card, field) {
                let message = format!("somebody changed the {field} while you were editing it");
                return Err(Error::new(Code::Conflict, message)
                    .hint("copy your text, cancel, and edit the card again"));
            }
        }
        Ok(())
    }

    /// The labels to add and those to remove. Any that others have changed meanwhile are in neither.
    fn label_changes(&self) -> Option<(List, Vec<String>, Vec<String>)> {
        let new = split_labels(self.labels.as_ref()?);
        let old = split_labels(&self.old_labels);
        let only_in = |these: &[String], others: &[String]| {
            these.iter().filter(|label| !others.contains(label)).cloned().collect()
        };
        Some((List::Labels, only_in(&new, &old), only_in(&old, &new)))
    }
}

pub async fn add(Form(form): Form<CardFields>) -> Result<Response> {
    let new = NewCard {
        priority: form.checked_priority()?,
        labels: split_labels(&form.labels.unwrap_or_default()),
        assignee: form.assignee.and_then(unless_blank),
        title: form.title.unwrap_or_default(),
        body: form.body,
        ..NewCard::default()
    };
    write("Added", |board| ops::add::add(board, &new))
}

pub async fn edit(Form(form): Form<CardFields>) -> Result<Response> {
    let changes = Changes {
        title: form.title.clone(),
        body: form.body.clone(),
        assignee: form.assignee.clone().map(unless_blank),
        plain: form.checked_priority()?.map(Field::Priority).into_iter().collect(),
        lists: form.label_changes().into_iter().collect(),
        ..Changes::default()
    };
    write("Edited", |board| {
        let seen = overview::card(board, &form.card)?.into_stored();
        form.refuse_if_outdated(&seen)?;
        Ok(ops::edit::edit_all(board, &[seen], &changes)?.remove(0))
    })
}
