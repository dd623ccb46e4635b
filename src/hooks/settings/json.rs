//! Our hooks and the MCP server in an agent's JSON settings.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{ANOTHER_SERVER, Agent, EditedSettings, SettingsKind};

type Object = Map<String, Value>;

/// Each event that we listen to, and its matcher.
fn events(agent: Agent) -> Vec<(&'static str, Option<&'static str>)> {
    let (tools, tool_events, other_events): (_, &[_], &[_]) = match agent {
        Agent::Claude => (
            "Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor",
            &["PreToolUse", "PostToolUse", "PostToolUseFailure"],
            &["SessionStart", "SubagentStart", "Stop"],
        ),
        Agent::Codex => {
            ("Bash|apply_patch", &["PreToolUse", "PostToolUse"], &["SessionStart", "Stop"])
        }
        Agent::Gemini => (
            "write_file|replace|run_shell_command",
            &["BeforeTool", "AfterTool"],
            &["SessionStart", "PreCompress", "BeforeAgent", "AfterAgent"],
        ),
    };
    let tool_events = tool_events.iter().map(|&event| (event, Some(tools)));
    tool_events.chain(other_events.iter().map(|&event| (event, None))).collect()
}

/// Changes the object at `key`. It is created if it is missing, and removed if that empties it.
fn within<T>(
    top: &mut Object,
    key: &str,
    change: impl FnOnce(&mut Object) -> Result<T, String>,
) -> Result<T, String> {
    let was_empty = top.get(key) == Some(&json!({}));
    let inner = top.entry(key).or_insert(json!({})).as_object_mut();
    let inner = inner.ok_or(format!("`{key}` is not an object"))?;
    let result = change(inner)?;
    if inner.is_empty() && !was_empty {
        top.shift_remove(key);
    }
    Ok(result)
}

fn handlers(group: &Value) -> impl Iterator<Item = &Value> {
    group["hooks"].as_array().into_iter().flatten()
}

fn our_handler(agent: Agent) -> Value {
    // Gemini counts milliseconds, and the others seconds.
    let timeout = if agent == Agent::Gemini { 10_000 } else { 10 };
    json!({"type": "command", "command": format!("git board hook {agent}"), "timeout": timeout})
}

/// Removes the handlers that equal `ours`, and each group and event that this leaves empty.
fn remove_handlers(hooks: &mut Object, ours: &Value) {
    let has_ours = |group: &Value| handlers(group).any(|handler| handler == ours);
    hooks.retain(|_, groups| {
        let Some(groups) = groups.as_array_mut().filter(|all| all.iter().any(has_ours)) else {
            return true;
        };
        groups.retain_mut(|group| {
            if has_ours(group)
                && let Some(handlers) = group["hooks"].as_array_mut()
            {
                handlers.retain(|handler| handler != ours);
                return !handlers.is_empty();
            }
            true
        });
        !groups.is_empty()
    });
}

/// Returns whether a hook that runs us is there afterwards.
fn edit_hooks(agent: Agent, hooks: &mut Object, remove: bool) -> Result<bool, String> {
    let ours = our_handler(agent);
    let runs_us = |group: &Value| handlers(group).any(|hook| hook["command"] == ours["command"]);
    if remove {
        remove_handlers(hooks, &ours);
        return Ok(hooks.values().filter_map(Value::as_array).flatten().any(runs_us));
    }
    for (event, matcher) in events(agent) {
        let groups = hooks.entry(event).or_insert(json!([])).as_array_mut();
        let groups = groups.ok_or(format!("`hooks.{event}` is not a list"))?;
        if !groups.iter().any(runs_us) {
            let mut group = matcher.map_or(json!({}), |matcher| json!({ "matcher": matcher }));
            group["hooks"] = json!([ours]);
            groups.push(group);
        }
    }
    Ok(true)
}

/// Returns whether a server that runs us is there afterwards.
fn edit_servers(agent: Agent, servers: &mut Object, remove: bool) -> Result<bool, String> {
    let mut ours = if agent == Agent::Claude { json!({"type": "stdio"}) } else { json!({}) };
    ours["command"] = "git".into();
    ours["args"] = json!(["board", "mcp"]);
    let runs_us = |found: &Value| found["args"] == ours["args"];
    match (servers.get("board"), remove) {
        (None, false) => drop(servers.insert("board".into(), ours.clone())),
        (Some(found), true) if *found == ours => drop(servers.shift_remove("board")),
        (Some(found), false) if !runs_us(found) => return Err(ANOTHER_SERVER.into()),
        _ => {}
    }
    Ok(servers.get("board").is_some_and(runs_us))
}

pub fn edit(
    agent: Agent,
    kind: SettingsKind,
    text: &str,
    remove: bool,
) -> Result<EditedSettings, String> {
    let mut is_there = false;
    let text = rewrite(text, |top| {
        if kind != SettingsKind::Server {
            is_there |= within(top, "hooks", |inner| edit_hooks(agent, inner, remove))?;
        }
        if kind != SettingsKind::Hooks {
            is_there |= within(top, "mcpServers", |inner| edit_servers(agent, inner, remove))?;
        }
        Ok(())
    })?;
    Ok(EditedSettings { text, kept: remove && is_there })
}

/// Changes JSON text, keeping its order and indentation. An emptied object gives empty text.
fn rewrite(
    text: &str,
    change: impl FnOnce(&mut Object) -> Result<(), String>,
) -> Result<String, String> {
    let source = if text.trim().is_empty() { "{}" } else { text };
    let before: Object = serde_json::from_str(source)
        .map_err(|error| format!("it is not a plain JSON object: {error}"))?;
    let mut after = before.clone();
    change(&mut after)?;
    if after == before {
        return Ok(text.into());
    }
    if after.is_empty() {
        return Ok(String::new());
    }
    let mut indents = text.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
    let indent = indents.find(|indent| (1..=8).contains(&indent.len())).unwrap_or("  ");
    let formatter = serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes());
    let mut bytes = Vec::new();
    let mut serializer = serde_json::Serializer::with_formatter(&mut bytes, formatter);
    after.serialize(&mut serializer).map_err(|error| error.to_string())?;
    Ok(format!("{}\n", String::from_utf8_lossy(&bytes)))
}
