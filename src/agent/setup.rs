//! Putting our hooks and the MCP server into an agent's project settings, and taking them out.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Agent;
use crate::error::{Code, Context, Error, Result};
use crate::git::Repo;
use crate::input;

/// Bytes in a settings file.
const LIMIT: usize = 4 << 20;
const SERVER: &str = "[mcp_servers.board]";

#[derive(Debug, Serialize)]
pub struct Touched {
    pub path: &'static str,
    pub changed: bool,
}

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
fn within(
    top: &mut Object,
    key: &str,
    change: impl FnOnce(&mut Object) -> Result<(), String>,
) -> Result<(), String> {
    let was_empty = top.get(key) == Some(&json!({}));
    let inner = top.entry(key).or_insert(json!({})).as_object_mut();
    let inner = inner.ok_or(format!("`{key}` is not an object"))?;
    change(inner)?;
    if inner.is_empty() && !was_empty {
        top.shift_remove(key);
    }
    Ok(())
}

fn hooks(agent: Agent, top: &mut Object, remove: bool) -> Result<(), String> {
    let command = format!("git board hook {agent}");
    let is_ours = |hook: &Value| hook["command"] == command.as_str();
    let has_ours =
        |group: &Value| group["hooks"].as_array().is_some_and(|all| all.iter().any(is_ours));
    within(top, "hooks", |hooks| {
        if remove {
            hooks.retain(|_, groups| {
                let Some(groups) = groups.as_array_mut().filter(|all| all.iter().any(has_ours))
                else {
                    return true;
                };
                groups.retain_mut(|group| {
                    let had_ours = has_ours(group);
                    let handlers = group.get_mut("hooks").and_then(Value::as_array_mut);
                    handlers.filter(|_| had_ours).is_none_or(|handlers| {
                        handlers.retain(|hook| !is_ours(hook));
                        !handlers.is_empty()
                    })
                });
                !groups.is_empty()
            });
            return Ok(());
        }
        for (event, matcher) in events(agent) {
            let groups = hooks.entry(event).or_insert(json!([])).as_array_mut();
            let groups = groups.ok_or(format!("`hooks.{event}` is not a list"))?;
            if !groups.iter().any(has_ours) {
                let timeout = if agent == Agent::Gemini { 10_000 } else { 10 };
                let mut group = matcher.map_or(json!({}), |matcher| json!({ "matcher": matcher }));
                group["hooks"] =
                    json!([{"type": "command", "command": command, "timeout": timeout}]);
                groups.push(group);
            }
        }
        Ok(())
    })
}

fn server(agent: Agent, top: &mut Object, remove: bool) -> Result<(), String> {
    let mut ours = if agent == Agent::Claude { json!({"type": "stdio"}) } else { json!({}) };
    (ours["command"], ours["args"]) = ("git".into(), json!(["board", "mcp"]));
    within(top, "mcpServers", |servers| {
        match (servers.get("board").map(|found| found["args"] == ours["args"]), remove) {
            (None, false) => drop(servers.insert("board".into(), ours)),
            (Some(true), true) => drop(servers.shift_remove("board")),
            (Some(false), false) => return Err("another MCP server is named `board`".into()),
            _ => {}
        }
        Ok(())
    })
}

/// Changes JSON text, keeping its order and indentation. An object that is left empty gives no text.
fn edit_json(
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

/// Adds or removes Codex's table for the server as text, so that comments stay.
fn edit_toml(text: &str, remove: bool) -> Result<String, String> {
    let parse = |text: &str| {
        text.parse::<toml::Table>()
            .map_err(|error| format!("it is not TOML that can take {SERVER}: {}", error.message()))
    };
    let args = |table: &toml::Table| {
        Some(
            table.get("mcp_servers")?.get("board")?.get("args")
                == Some(&vec!["board", "mcp"].into()),
        )
    };
    let edited = match (args(&parse(text)?), remove) {
        (None, false) => {
            let table = format!("{SERVER}\ncommand = \"git\"\nargs = [\"board\", \"mcp\"]\n");
            if text.trim().is_empty() { table } else { format!("{}\n\n{table}", text.trim_end()) }
        }
        (Some(true), true) => {
            let mut is_ours = false;
            let kept = text.split_inclusive('\n').filter(|line| {
                let line = line.trim();
                if line.starts_with('[') {
                    is_ours = line.starts_with(SERVER) || line.starts_with("[mcp_servers.board.");
                }
                !is_ours || line.starts_with('#')
            });
            let kept: String = kept.collect();
            if kept.trim().is_empty() { String::new() } else { format!("{}\n", kept.trim_end()) }
        }
        (Some(false), false) => return Err("another MCP server is named `board`".into()),
        _ => return Ok(text.into()),
    };
    let is_done = args(&parse(&edited)?).is_none() == remove;
    is_done.then_some(edited).ok_or(format!("the server is not in a {SERVER} table"))
}

/// Replaces a file in one step, through any link. Empty text removes it.
fn store(file: &Path, text: &str) -> std::io::Result<()> {
    let Ok(target) = file.canonicalize() else {
        return fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(file, text));
    };
    if text.is_empty() && !file.is_symlink() {
        fs::remove_file(file)?;
        // Fails unless the folder is left empty.
        let _ = fs::remove_dir(file.with_file_name(""));
        return Ok(());
    }
    let is_json = file.extension().is_some_and(|extension| extension == "json");
    let mut draft = tempfile::NamedTempFile::new_in(target.with_file_name(""))?;
    draft.write_all(if text.is_empty() && is_json { "{}\n" } else { text }.as_bytes())?;
    draft.as_file().set_permissions(target.metadata()?.permissions())?;
    draft.persist(target).map(drop).map_err(|failure| failure.error)
}

/// Changes every file or, if one cannot be understood, none.
pub fn setup(agent: Agent, remove: bool) -> Result<Vec<Touched>> {
    let repo = Repo::discover()?;
    let top = repo.workdir().ok_or_else(|| {
        Error::new(Code::InvalidInput, "this repository has no work tree")
            .hint("run this in a clone")
    })?;
    let paths: &[_] = match agent {
        Agent::Claude => &[".claude/settings.json", ".mcp.json"],
        Agent::Codex => &[".codex/hooks.json", ".codex/config.toml"],
        Agent::Gemini => &[".gemini/settings.json"],
    };
    let mut edits = Vec::new();
    for &path in paths {
        let refusal = |problem: String| {
            Error::new(Code::InvalidInput, format!("cannot change {path}: {problem}")).hint(
                format!("nothing was changed; correct it and run `git board setup {agent}` again"),
            )
        };
        let (file, what) = (top.join(path), format!("file {path}"));
        let saved = file.exists().then(|| input::read_file(&file, &what, LIMIT)).transpose()?;
        let saved = String::from_utf8(saved.unwrap_or_default())
            .map_err(|_| refusal("it is not UTF-8 text".into()))?;
        let text = saved.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let edited = match path {
            ".codex/config.toml" => edit_toml(&text, remove),
            ".mcp.json" => edit_json(&text, |top| server(agent, top, remove)),
            ".gemini/settings.json" => edit_json(&text, |top| {
                hooks(agent, top, remove).and_then(|()| server(agent, top, remove))
            }),
            _ => edit_json(&text, |top| hooks(agent, top, remove)),
        };
        let edited = edited.map_err(refusal)?;
        let line_end = if saved.contains("\r\n") { "\r\n" } else { "\n" };
        edits.push((path, (edited != text).then(|| edited.replace('\n', line_end))));
    }
    let apply = |(path, edited): (&'static str, Option<String>)| {
        edited
            .iter()
            .try_for_each(|text| store(&top.join(path), text))
            .cannot(format_args!("write {path}"))?;
        Ok(Touched { path, changed: edited.is_some() })
    };
    edits.into_iter().map(apply).collect()
}
