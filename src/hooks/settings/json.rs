//! Our entries in an agent's JSON settings.

use serde_json::{Value, json};

use super::document::Document;
use super::entry::{ANOTHER_SERVER, Entry, is_unchanged, runs_us};

const ALLOWED: &str = "/permissions/allow";

/// Makes the object or list at `place` and those around it, where they are missing.
fn ensure(document: &mut Document, place: &str, empty: &Value) -> Result<(), String> {
    let Some((parent, name)) = place.rsplit_once('/') else { return Ok(()) };
    ensure(document, parent, &json!({}))?;
    match document.get(parent).get(name) {
        None => document.append(parent, Some(name), empty),
        Some(found) if std::mem::discriminant(found) == std::mem::discriminant(empty) => {}
        Some(_) => {
            let kind = if empty.is_array() { "a list" } else { "an object" };
            return Err(format!("`{}` is not {kind}", place[1..].replace('/', ".")));
        }
    }
    Ok(())
}

/// Removes a value, and each object or list around it that this leaves empty.
fn remove_upwards(document: &mut Document, place: &str) {
    document.remove(place);
    if let Some((parent, _)) = place.rsplit_once('/')
        && document.is_empty(parent)
    {
        remove_upwards(document, parent);
    }
}

/// The handlers in an event's list, each with its place.
fn handlers(document: &Document, list: &str) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (number, item) in document.get(list).as_array().into_iter().flatten().enumerate() {
        let place = format!("{list}/{number}");
        match item["hooks"].as_array() {
            Some(group) => {
                let group = group.iter().cloned().enumerate();
                found.extend(group.map(|(number, it)| (format!("{place}/hooks/{number}"), it)));
            }
            None => found.push((place, item.clone())),
        }
    }
    found
}

/// Returns whether a hook that runs us is there afterwards.
fn edit_hook(
    document: &mut Document,
    event: &str,
    item: &Value,
    remove: bool,
) -> Result<bool, String> {
    let list = format!("/hooks/{event}");
    let ours = item["hooks"].get(0).unwrap_or(item);
    let command = ours["command"].as_str().unwrap_or_default();
    // Version 0.1.0 wrote the bare command.
    let bare = command.split(" ||").next().unwrap_or_default();
    let mut former = ours.clone();
    former["command"] = bare.into();

    for (place, handler) in handlers(document, &list).into_iter().rev() {
        if !remove && handler["command"] == bare {
            document.replace(&format!("{place}/command"), &ours["command"]);
        } else if remove && (handler == *ours || handler == former) {
            let group = place.rsplit_once("/hooks/").map(|(group, _)| group);
            let size = |group: &str| document.get(group)["hooks"].as_array().map(Vec::len);
            let alone_in = group.filter(|group| !group.is_empty() && size(group) == Some(1));
            remove_upwards(document, alone_in.unwrap_or(&place));
        }
    }
    let is_there = handlers(document, &list)
        .iter()
        .any(|(_, handler)| handler["command"].as_str().is_some_and(|line| line.contains(bare)));
    if !remove && !is_there {
        ensure(document, &list, &json!([]))?;
        document.append(&list, None, item);
    }
    Ok(is_there)
}

/// Returns whether a server that runs us is there afterwards.
fn edit_server(
    document: &mut Document,
    table: &str,
    ours: &Value,
    remove: bool,
) -> Result<bool, String> {
    let place = format!("/{table}/board");
    let found = document.get(&place);
    if remove {
        if is_unchanged(&found, ours) {
            remove_upwards(document, &place);
        }
    } else if found.is_null() || is_unchanged(&found, ours) {
        ensure(document, &place, &json!({}))?;
        for (name, value) in ours.as_object().into_iter().flatten() {
            if found.get(name).is_none() {
                document.append(&place, Some(name), value);
            }
        }
    } else if !runs_us(&found) {
        return Err(ANOTHER_SERVER.into());
    }
    Ok(runs_us(&document.get(&place)))
}

fn edit_permission(document: &mut Document, rule: &str, remove: bool) -> Result<(), String> {
    let allowed = document.get(ALLOWED);
    match allowed.as_array().and_then(|rules| rules.iter().rposition(|found| found == rule)) {
        Some(number) if remove => remove_upwards(document, &format!("{ALLOWED}/{number}")),
        None if !remove => {
            ensure(document, ALLOWED, &json!([]))?;
            document.append(ALLOWED, None, &rule.into());
        }
        _ => {}
    }
    Ok(())
}

/// Returns the new text, and whether it has something that runs us. An emptied file has no text.
pub fn edit(entries: &[Entry], text: &str, remove: bool) -> Result<(String, bool), String> {
    let mut document = Document::new(text)?;
    let before = document.text.clone();
    let mut is_there = false;
    let mut entries: Vec<_> = entries.iter().collect();
    if remove {
        entries.reverse();
    }
    for entry in entries {
        match entry {
            Entry::Hook { event, item } => {
                is_there |= edit_hook(&mut document, event, item, remove)?
            }
            Entry::Server { table, fields } => {
                is_there |= edit_server(&mut document, table, fields, remove)?;
            }
            Entry::Allow(rule) => edit_permission(&mut document, rule, remove)?,
            Entry::Header(name, value) => {
                let top = document.get("");
                if remove && top == json!({ *name: value }) {
                    document.remove(&format!("/{name}"));
                } else if !remove && top.get(name).is_none() {
                    document.append("", Some(name), value);
                }
            }
        }
    }
    let text = match document.text {
        after if after == before => text.to_owned(),
        after if after.trim() == "{}" => String::new(),
        after => after,
    };
    Ok((text, is_there))
}
