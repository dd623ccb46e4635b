//! A card as a text for an editor: its fields in TOML between two `+++` lines, and then its body.

use serde::Deserialize;

use super::edit::Changes;
use crate::error::{Code, Error, Result};
use crate::model::{Card, Field, List, limits, message};

const FENCE: &str = "+++";

/// A field that is left out stays as it is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    title: Option<String>,
    priority: Option<u8>,
    assignee: Option<String>,
    parent: Option<String>,
    labels: Option<Vec<String>>,
    after: Option<Vec<String>>,
    scope: Option<Vec<String>>,
    criteria: Option<Vec<String>>,
}

/// A TOML string on one line, so that no value can look like a fence. JSON's escapes are TOML's too.
fn quoted(text: &str) -> String {
    message::escape(&serde_json::Value::from(text).to_string(), |_| false)
}

pub fn text_of(card: &Card) -> String {
    let values = |list| card.list(list).into_iter().map(quoted).collect::<Vec<_>>();
    let mut lines = vec![
        FENCE.to_owned(),
        format!("# Card {}. Its body follows the second {FENCE} line.", card.id),
        format!("title = {}", quoted(&card.title)),
        format!("priority = {}", card.priority),
        format!("assignee = {}", quoted(card.assignee.as_deref().unwrap_or_default())),
        format!("parent = {}", quoted(card.parent.as_ref().map_or("", |id| id.as_str()))),
    ];
    for list in [List::Labels, List::After, List::Scope] {
        lines.push(format!("{list} = [{}]", values(list).join(", ")));
    }
    let criteria: String = values(List::Criteria).iter().map(|it| format!("  {it},\n")).collect();
    lines.extend([format!("criteria = [\n{criteria}]"), FENCE.to_owned(), card.body.clone()]);
    lines.join("\n") + "\n"
}

/// What somebody has changed in the text of `card`.
pub fn changes(card: &Card, text: &str) -> Result<Changes> {
    let invalid = |message: String| Error::new(Code::InvalidInput, message);
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n") + "\n";
    let fenced = text.trim_start().strip_prefix(FENCE);
    let (fields, body) = fenced
        .and_then(|rest| rest.split_once(&format!("\n{FENCE}\n")))
        .ok_or_else(|| invalid(format!("the fields must stand between two {FENCE} lines")))?;
    let fields: Fields = toml::from_str(fields).map_err(|error| {
        invalid(format!("the fields cannot be read: {error}").trim_end().into())
    })?;

    let mut changes =
        Changes { title: fields.title.filter(|title| *title != card.title), ..Changes::default() };
    let body = limits::optional_text("body", body)?;
    if limits::optional_text("body", &card.body).ok().as_ref() != Some(&body) {
        changes.body = Some(body);
    }
    if let Some(priority) = fields.priority.filter(|&priority| priority != card.priority) {
        if priority > Card::LOWEST_PRIORITY {
            return Err(invalid(format!("a priority is 0 to {}", Card::LOWEST_PRIORITY)));
        }
        changes.plain.push(Field::Priority(priority));
    }
    let changed = |new: Option<String>, old: Option<&str>| {
        let new = Some(new?).filter(|new| !new.trim().is_empty());
        (new.as_deref() != old).then_some(new)
    };
    changes.assignee = changed(fields.assignee, card.assignee.as_deref());
    changes.parent = changed(fields.parent, card.parent.as_ref().map(|id| id.as_str()));
    for (list, new) in [
        (List::Labels, fields.labels),
        (List::After, fields.after),
        (List::Scope, fields.scope),
        (List::Criteria, fields.criteria),
    ] {
        let Some(new) = new else { continue };
        let old: Vec<_> = card.list(list).into_iter().map(str::to_owned).collect();
        let only_in = |one: &[String], other: &[String]| -> Vec<_> {
            one.iter().filter(|value| !other.contains(value)).cloned().collect()
        };
        let (add, remove) = (only_in(&new, &old), only_in(&old, &new));
        if !add.is_empty() || !remove.is_empty() {
            changes.lists.push((list, add, remove));
        }
    }
    Ok(changes)
}
