//! Import and export.

mod again;
mod backlog;
mod bad_input;
mod beads;
mod export;
pub mod formats;
#[cfg(unix)]
mod github;
mod task_master;

use serde_json::{Value, json};

use crate::support::Repo;

/// A beads record with `more` fields.
fn bead(id: &str, more: Value) -> Value {
    let mut record = json!({
        "id": id, "title": format!("Task {id}"), "status": "open", "priority": 2,
        "created_at": "2026-03-01T09:00:00Z", "updated_at": "2026-03-02T09:00:00Z",
    });
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

#[track_caller]
fn import(repo: &Repo, records: &[Value]) -> Value {
    repo.feed("git-board --json import -", lines(records).as_bytes()).ok().json()
}

/// Each note's author, time and text, oldest first.
fn notes(repo: &Repo, id: &str) -> Vec<String> {
    let card = repo.card(id);
    let notes = card["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "note");
    let word =
        |note: &Value| ["actor", "at", "text"].map(|key| note[key].as_str().unwrap()).join(" ");
    notes.map(word).collect()
}

/// Asserts the fields that `expected` names.
#[track_caller]
fn assert_has(value: &Value, expected: Value) {
    for (name, expected) in expected.as_object().unwrap() {
        assert_eq!(value[name], *expected, "{name} of {value}");
    }
}

/// The old ids of the ready cards, sorted.
fn ready_keys(repo: &Repo) -> Vec<String> {
    let ready = repo.json("ready");
    let key = |card: &Value| card["key"].as_str().unwrap().to_owned();
    let mut keys: Vec<_> = ready["cards"].as_array().unwrap().iter().map(key).collect();
    keys.sort();
    keys
}

/// As PowerShell saves a command's output.
fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn tip(repo: &Repo) -> String {
    repo.git("for-each-ref refs/board/")
}
