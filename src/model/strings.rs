//! Visiting the strings in an event's JSON that may need masking.
//!
//! A string counts as users' text unless its key is listed here. So a new field is masked, and can
//! be redacted, by default.

use serde_json::{Map, Value};

use super::masked::MASK;

/// Keys of ids, hashes, times and words of our own.
const CODES: &str = "kind card id at worktree origin over field list after parent related \
    discovered_from discovered-from duplicate_of duplicate-of due defer lease life trunk claim \
    seen follows head base floor sha print tree gates subject supersedes state method commit \
    committed merged_head submission status opened definition stage stopped blake3 how check \
    events whole lacks removed_by replaces policy";

/// Keys of names that somebody chose, and that the fold or the audit goes by.
const NAMES: &str = "actor by assignee branch target path paths from to touched gate metrics \
    workflow finished overridden";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StringKind {
    /// It may be masked.
    Text,
    /// It must stay as it is.
    Name,
}

#[derive(Clone, Copy, PartialEq)]
enum ValueKind {
    Ordinary,
    Code,
    Name,
    /// Imported fields, where even the keys are text.
    Extra,
}

fn kind_of(key: &str) -> ValueKind {
    let is_in = |keys: &str| keys.split(' ').any(|listed| listed == key);
    match key {
        "extra" => ValueKind::Extra,
        _ if is_in(CODES) => ValueKind::Code,
        _ if is_in(NAMES) => ValueKind::Name,
        _ => ValueKind::Ordinary,
    }
}

/// Visits each string of an event that a user wrote or named.
pub fn visit(event: &mut Value, visitor: &mut dyn FnMut(StringKind, &mut String)) {
    let edited =
        event["field"].as_str().or(event["list"].as_str()).map_or(ValueKind::Ordinary, kind_of);
    let is_of_a_check = event["kind"] == "finding" || event["kind"] == "waive";
    for (key, value) in event.as_object_mut().into_iter().flatten() {
        let kind = match key.as_str() {
            "value" | "add" | "remove" => edited,
            "path" | "subject" if is_of_a_check => ValueKind::Ordinary,
            key => kind_of(key),
        };
        walk(value, kind, visitor);
    }
}

/// Visits each string of an event that is users' text.
pub fn visit_text(event: &mut Value, mut visitor: impl FnMut(&mut String)) {
    visit(event, &mut |kind, text| {
        if kind == StringKind::Text {
            visitor(text);
        }
    });
}

/// As [`visit_text`], without labels, globs and other structure. Those work only as they were
/// typed, so nothing but a redaction changes them.
pub fn visit_prose(event: &mut Value, visitor: impl FnMut(&mut String)) {
    let keys: &[&str] = match (event["kind"].as_str(), event["list"].as_str()) {
        (Some("create"), _) => &["labels", "scope"],
        (Some("edit-list"), Some("labels" | "scope")) => &["add", "remove"],
        (Some("finding" | "waive"), _) => &["path"],
        (Some("trunk"), _) => &["remote"],
        _ => &[],
    };
    let set_aside: Vec<_> =
        keys.iter().filter_map(|&key| Some((key, event.get_mut(key)?.take()))).collect();
    visit_text(event, visitor);
    for (key, value) in set_aside {
        event[key] = value;
    }
}

fn walk(value: &mut Value, kind: ValueKind, visitor: &mut dyn FnMut(StringKind, &mut String)) {
    match (value, kind) {
        (_, ValueKind::Code) => {}
        (Value::String(name), ValueKind::Name) => visitor(StringKind::Name, name),
        (Value::String(text), _) => visitor(StringKind::Text, text),
        (Value::Array(items), _) => items.iter_mut().for_each(|item| walk(item, kind, visitor)),
        (Value::Object(fields), ValueKind::Extra) => walk_extra(fields, visitor),
        (Value::Object(fields), ValueKind::Name) => {
            fields.keys().for_each(|name| visitor(StringKind::Name, &mut name.clone()))
        }
        (Value::Object(fields), _) => {
            fields.iter_mut().for_each(|(key, value)| walk(value, kind_of(key), visitor))
        }
        _ => {}
    }
}

/// Visits the keys as well as the values. If masking makes two keys equal, the later one gets its
/// index as a suffix, as in `[redacted] (1)`. The visitor never sees that suffix.
fn walk_extra(fields: &mut Map<String, Value>, visitor: &mut dyn FnMut(StringKind, &mut String)) {
    for (n, (mut key, mut value)) in std::mem::take(fields).into_iter().enumerate() {
        let number = format!(" ({n})");
        if key.contains(MASK) && key.ends_with(&number) {
            key.truncate(key.len() - number.len());
        }
        visitor(StringKind::Text, &mut key);
        walk(&mut value, ValueKind::Extra, visitor);
        while fields.contains_key(&key) {
            key += &number;
        }
        fields.insert(key, value);
    }
}
