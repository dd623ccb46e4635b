//! The MCP server in a TOML file, with every comment kept.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

use super::entry::{ANOTHER_SERVER, Entry, is_unchanged, runs_us};

fn not_toml(problem: &str) -> String {
    format!("it is not TOML: {problem}")
}

/// A string or a list of strings, which JSON and TOML write alike.
fn to_toml(value: &Value) -> Item {
    let mut value: toml_edit::Value = value.to_string().parse().expect("it is valid in both");
    if let Some(list) = value.as_array_mut() {
        list.fmt();
    }
    value.into()
}

fn remove_server(document: &mut DocumentMut, table: &str) {
    let removed = document[table].as_table_like_mut().and_then(|servers| servers.remove("board"));
    let above = removed.as_ref().and_then(|server| server.as_table()?.decor().prefix()?.as_str());
    let comments = above.filter(|text| text.contains('#')).unwrap_or_default().to_owned();
    document.set_trailing(comments + document.trailing().as_str().unwrap_or_default());
}

/// Adds the server, or the fields that it lacks.
fn add_server(document: &mut DocumentMut, table: &str, ours: &Value) -> Result<(), String> {
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(table).or_insert(implicit.into()).as_table_like_mut();
    let servers = servers.ok_or(format!("`{table}` is not a table"))?;
    if !servers.contains_key("board") {
        servers.insert("board", Table::new().into());
    }
    let server = servers.get_mut("board").and_then(Item::as_table_like_mut);
    let server = server.ok_or(ANOTHER_SERVER)?;
    for (name, value) in ours.as_object().into_iter().flatten() {
        if !server.contains_key(name) {
            server.insert(name, to_toml(value));
        }
    }
    Ok(())
}

/// Returns the new text, and whether it has a server that runs us.
pub fn edit(entries: &[Entry], text: &str, remove: bool) -> Result<(String, bool), String> {
    let [Entry::Server { table, fields }] = entries else { return Ok((text.into(), false)) };
    let lines = text.replace("\r\n", "\n");
    let settings: Value = toml::from_str(&lines).map_err(|error| not_toml(error.message()))?;
    let found = &settings[table]["board"];
    let mut document = lines.parse::<DocumentMut>().map_err(|error| not_toml(error.message()))?;
    if remove && is_unchanged(found, fields) {
        remove_server(&mut document, table);
    } else if !remove && found != fields && (found.is_null() || is_unchanged(found, fields)) {
        add_server(&mut document, table, fields)?;
    } else if remove || runs_us(found) {
        return Ok((text.into(), runs_us(found)));
    } else {
        return Err(ANOTHER_SERVER.into());
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok((document.to_string().replace('\n', line_end), !remove))
}
