//! The MCP server in Codex's `config.toml`.

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::{ANOTHER_SERVER, EditedSettings};

const SERVERS: &str = "mcp_servers";
const ARGS: [&str; 2] = ["board", "mcp"];

fn runs_us(server: &Item) -> bool {
    let args = server.get("args").and_then(Item::as_array);
    args.is_some_and(|args| args.iter().map(|arg| arg.as_str()).eq(ARGS.map(Some)))
}

/// Whether the table is exactly what `setup` writes.
fn is_unchanged(server: &Item) -> bool {
    runs_us(server)
        && server.get("command").and_then(Item::as_str) == Some("git")
        && server.as_table_like().is_some_and(|table| table.len() == 2)
}

/// Adds or removes the server's table, and keeps every comment.
pub fn edit(text: &str, remove: bool) -> Result<EditedSettings, String> {
    let mut document = text
        .parse::<DocumentMut>()
        .map_err(|error| format!("it is not TOML: {}", error.message()))?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(SERVERS).or_insert(implicit.into()).as_table_like_mut();
    let servers = servers.ok_or(format!("`{SERVERS}` is not a table"))?;
    match (servers.get("board"), remove) {
        (None, false) => {
            let ours = [("command", value("git")), ("args", value(Array::from_iter(ARGS)))];
            servers.insert("board", Table::from_iter(ours).into());
        }
        (Some(found), true) if is_unchanged(found) => {
            let above = found.as_table().and_then(|table| table.decor().prefix()?.as_str());
            let comments = above.filter(|text| text.contains('#')).unwrap_or_default().to_owned();
            servers.remove("board");
            document.set_trailing(comments + document.trailing().as_str().unwrap_or_default());
        }
        (Some(found), false) if !runs_us(found) => return Err(ANOTHER_SERVER.into()),
        (found, _) => {
            return Ok(EditedSettings {
                text: text.into(),
                kept: remove && found.is_some_and(runs_us),
            });
        }
    }
    Ok(EditedSettings { text: document.to_string(), kept: false })
}
