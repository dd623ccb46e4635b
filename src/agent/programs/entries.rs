//! The entries that several agents' settings have in common.

use serde_json::{Value, json};

use super::name::Name;
use crate::hooks::settings::Entry;

const HOOK: &str = "git board hook";

/// It succeeds even for somebody who has not installed `git-board`. Copilot CLI refuses a tool
/// whose hook fails, and it runs Claude's hooks too.
pub fn hook_command(name: Name) -> String {
    format!("{HOOK} {name} || true")
}

pub fn has_our_hooks(settings: &str) -> bool {
    settings.contains(HOOK)
}

/// Our hook for each event and its matcher, nested as in Claude's settings.
pub fn hook_groups(
    name: Name,
    timeout: u32,
    events: &[(&'static str, Option<&str>)],
) -> Vec<Entry> {
    let handler = json!({"type": "command", "command": hook_command(name), "timeout": timeout});
    let group = |&(event, matcher): &(&'static str, Option<&str>)| {
        let mut item = matcher.map_or(json!({}), |matcher| json!({ "matcher": matcher }));
        item["hooks"] = json!([handler]);
        Entry::Hook { event, item }
    };
    events.iter().map(group).collect()
}

/// Our MCP server, with the fields that one agent needs besides.
pub fn server(more: Value) -> Value {
    let mut fields = json!({"command": "git", "args": ["board", "mcp"]});
    for (name, value) in more.as_object().into_iter().flatten() {
        fields[name] = value.clone();
    }
    fields
}
