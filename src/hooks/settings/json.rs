//! Our hooks and the MCP server in an agent's JSON settings.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{ANOTHER_SERVER, Agent, Edited, Holds};

type Object = Map<String, Value>;

/// Each event that we listen to, and its matcher.
fn events(agent: Agent) -> Vec<(&'static str, Option<&'static str>)> {
    let (tools, around, others): (_, &[_], &[_]) = match agent {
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
    let around = around.iter().map(|&event| (event, Some(tools)));
    around.chain(others.iter().map(|&event| (event, None))).collect()
}

/// Changes the object at `key`, which is there afterwards unless the change emptied it.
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

/// Returns whether a hook that runs us is there afterwards.
fn hooks(agent: Agent, hooks: &mut Object, remove: bool) -> Result<bool, String> {
    let timeout = if agent == Agent::Gemini { 10_000 } else { 10 };
    let command = format!("git board hook {agent}");
    let ours = json!({"type": "command", "command": command, "timeout": timeout});
    let runs_us = |group: &Value| handlers(group).any(|hook| hook["command"] == ours["command"]);
    let has_ours = |group: &Value| handlers(group).any(|hook| *hook == ours);
    if remove {
        hooks.retain(|_, groups| {
            let Some(groups) = groups.as_array_mut().filter(|all| all.iter().any(has_ours)) else {
                return true;
            };
            groups.retain_mut(|group| {
                let had_ours = has_ours(group);
                let handlers = group.get_mut("hooks").and_then(Value::as_array_mut);
                handlers.filter(|_| had_ours).is_none_or(|handlers| {
                    handlers.retain(|hook| *hook != ours);
                    !handlers.is_empty()
                })
            });
            !groups.is_empty()
        });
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
fn server(agent: Agent, servers: &mut Object, remove: bool) -> Result<bool, String> {
    let mut ours = if agent == Agent::Claude { json!({"type": "stdio"}) } else { json!({}) };
    (ours["command"], ours["args"]) = ("git".into(), json!(["board", "mcp"]));
    let runs_us = |found: &Value| found["args"] == ours["args"];
    match (servers.get("board"), remove) {
        (None, false) => drop(servers.insert("board".into(), ours.clone())),
        (Some(found), true) if *found == ours => drop(servers.shift_remove("board")),
        (Some(found), false) if !runs_us(found) => return Err(ANOTHER_SERVER.into()),
        _ => {}
    }
    Ok(servers.get("board").is_some_and(runs_us))
}

pub fn edit(agent: Agent, holds: Holds, text: &str, remove: bool) -> Result<Edited, String> {
    let mut is_there = false;
    let text = rewrite(text, |top| {
        if holds != Holds::Server {
            is_there |= within(top, "hooks", |inner| hooks(agent, inner, remove))?;
        }
        if holds != Holds::Hooks {
            is_there |= within(top, "mcpServers", |inner| server(agent, inner, remove))?;
        }
        Ok(())
    })?;
    Ok(Edited { text, kept: remove && is_there })
}

/// Changes JSON text, keeping its order and indentation. An object that is left empty gives no text.
fn rewrite(
    text: &str,
    change: impl FnOnce(&mut Object) -> Result<(), String>,
) -> Result<String, String> {
    let source = if text.trim().is_empty() { "{}" } else { text };
    let before: Object = serde_json::from_str(source)
        .map_err(|error| format!("it is not a plain JSON object: {error}"))?;
    let mut after = before.clone();
    change(&mut after)?;
    if after == before || after.is_empty() {
        return Ok(if after == before { text.into() } else { String::new() });
    }
    let indents = text.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
    let indent = indents.into_iter().find(|indent| (1..=8).contains(&indent.len())).unwrap_or("  ");
    let (mut bytes, style) =
        (Vec::new(), serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes()));
    after
        .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, style))
        .map_err(|error| error.to_string())?;
    Ok(format!("{}\n", String::from_utf8_lossy(&bytes)))
}
