//! What each agent sends to a hook, read into one shape.

use camino::Utf8PathBuf;
use serde_json::Value;

use super::{Agent, patch};
use crate::error::{Code, Error, Result};
use crate::model::{limits, token};
use crate::ops::drift::{FileWrite, ToolResult, ToolUse, WriteKind};

const MAX_PATH_BYTES: usize = 4096;

/// The point in an agent's session at which a hook is called.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Start,
    /// The context is about to be compacted, and no start will follow.
    Compacting,
    /// The user has sent a prompt.
    Prompt,
    BeforeTool,
    AfterTool(ToolResult),
    Stop,
    /// An event or a tool that needs no answer.
    Other,
}

/// One call of a hook, with the differences between agents' payloads removed.
#[derive(Debug)]
pub struct HookCall {
    pub agent: Agent,
    /// Cursor runs Claude's hooks, but expects replies in a format of its own.
    pub is_cursor: bool,
    /// The agent's own name for the event, which the reply repeats.
    pub event: String,
    pub moment: Moment,
    pub session: String,
    pub cwd: Utf8PathBuf,
    /// Its paths are as the agent gave them.
    pub act: ToolUse<Utf8PathBuf>,
}

/// The first of some fields that is a string with something in it.
fn text<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| value[key].as_str().filter(|text| !text.is_empty()))
}

/// The exit code in a line such as `Exit code: 1`.
fn stated_exit_code(line: &str) -> Option<i64> {
    let marks = ["Exit Code: ", "Exit code: ", "Process exited with code "];
    let rest = marks.iter().find_map(|mark| line.strip_prefix(mark))?;
    rest.split('<').next()?.trim().parse().ok()
}

/// How a tool ended, for agents that use one event for both outcomes.
fn ending(response: &Value) -> ToolResult {
    let output =
        response.as_str().or(text(response, &["llmContent", "output"])).unwrap_or_default();
    let stated = output.lines().rev().find_map(stated_exit_code);
    match response["exit_code"].as_i64().or(response["exitCode"].as_i64()).or(stated) {
        Some(0) => ToolResult::Succeeded,
        Some(_) => ToolResult::Failed,
        None if !response["error"].is_null() => ToolResult::Failed,
        None => ToolResult::Unknown,
    }
}

fn write_kind(tool: &str, input: &Value) -> WriteKind {
    if tool == "Delete" {
        return WriteKind::Delete;
    }
    if let Some(content) = input["content"].as_str().or(input["contents"].as_str()) {
        return WriteKind::Whole(content.into());
    }
    let replacement = |edit: &Value| {
        let is_all = edit["replace_all"] == true || edit["allow_multiple"] == true;
        Some((edit["old_string"].as_str()?.into(), edit["new_string"].as_str()?.into(), is_all))
    };
    let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let replacements: Option<_> = edits.iter().map(replacement).collect();
    replacements.map_or(WriteKind::Unknown, WriteKind::Replace)
}

/// None for a tool that neither writes nor runs anything.
fn act(tool: &str, input: &Value) -> Result<Option<ToolUse<Utf8PathBuf>>> {
    let lacks = |what| Error::new(Code::InvalidInput, format!("the {tool} call has no {what}"));
    let line = || {
        let words = input["command"].as_array().map(|words| words.iter().filter_map(Value::as_str));
        let joined = words.and_then(|words| shlex::try_join(words).ok());
        joined.or(input["command"].as_str().map(str::to_owned)).ok_or_else(|| lacks("command"))
    };
    let (command, writes) = match tool {
        "Bash" | "Shell" | "PowerShell" | "Monitor" | "run_shell_command" => {
            let line = line()?;
            let writes =
                if patch::is_applied_by(&line) { patch::writes(&line) } else { Vec::new() };
            (Some(line), writes)
        }
        "apply_patch" => (None, patch::writes(&line()?)),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" | "Delete" | "write_file" | "replace" => {
            let path = text(input, &["file_path", "notebook_path", "path"])
                .ok_or_else(|| lacks("path"))?;
            (None, vec![FileWrite { path: path.into(), kind: write_kind(tool, input) }])
        }
        _ => return Ok(None),
    };
    let identity = command.clone().unwrap_or_else(|| input.to_string());
    Ok(Some(ToolUse { key: token(&[identity.as_bytes()]), tool: tool.into(), command, writes }))
}

fn moment(agent: Agent, event: &str, payload: &Value) -> Moment {
    let is_aborted = text(payload, &["status"]).is_some_and(|status| status != "completed");
    let was_reminded = payload["stop_hook_active"] == true;
    let is_interrupt = payload["is_interrupt"] == true;
    match event.to_ascii_lowercase().as_str() {
        "sessionstart" | "subagentstart" => Moment::Start,
        "precompress" => Moment::Compacting,
        "beforeagent" => Moment::Prompt,
        "pretooluse" | "beforetool" => Moment::BeforeTool,
        "posttooluse" if agent == Agent::Claude => Moment::AfterTool(ToolResult::Succeeded),
        "posttooluse" | "aftertool" => Moment::AfterTool(ending(&payload["tool_response"])),
        "posttoolusefailure" if !is_interrupt => Moment::AfterTool(ToolResult::Failed),
        "stop" | "afteragent" if !was_reminded && !is_aborted => Moment::Stop,
        _ => Moment::Other,
    }
}

impl HookCall {
    pub fn parse(agent: Agent, bytes: &[u8]) -> Result<Self> {
        let invalid = |problem: String| Error::new(Code::InvalidInput, problem);
        let json = String::from_utf8_lossy(bytes);
        let payload: Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| invalid(format!("the payload is not JSON: {error}")))?;
        let event = text(&payload, &["hook_event_name"])
            .ok_or_else(|| invalid("the payload has no hook_event_name".into()))?;
        let is_cursor = !payload["cursor_version"].is_null();
        let mut moment = moment(agent, event, &payload);
        let input = &payload["tool_input"];
        let mut tool_act = ToolUse::default();
        if matches!(moment, Moment::BeforeTool | Moment::AfterTool(_)) {
            match act(text(&payload, &["tool_name"]).unwrap_or_default(), input)? {
                Some(act) => tool_act = act,
                None => moment = Moment::Other,
            }
        }
        let cwd = text(&payload, &["cwd"]).or(payload["workspace_roots"][0].as_str());
        let tool_dir = text(input, &["dir_path", "workdir", "working_directory"]);
        limits::entries("files", tool_act.writes.len())?;
        let written = tool_act.writes.iter().map(|write| write.path.as_str());
        if written.chain(cwd).chain(tool_dir).any(|path| path.len() > MAX_PATH_BYTES) {
            return Err(limits::too_large("path", MAX_PATH_BYTES));
        }
        let session = text(&payload, &["session_id", "conversation_id"]).unwrap_or_default();
        let subagent = text(&payload, &["agent_id"]).unwrap_or_default();
        Ok(Self {
            agent,
            is_cursor,
            event: event.into(),
            moment,
            session: format!("{session}/{subagent}"),
            cwd: cwd.into_iter().chain(tool_dir).collect(),
            act: tool_act,
        })
    }

    /// Whether the agent can put a question to a person.
    pub fn can_ask_user(&self) -> bool {
        self.agent == Agent::Claude && !self.is_cursor
    }

    /// Whether the agent passes our text to its model when we let a tool run.
    pub fn takes_context_before_tool(&self) -> bool {
        self.agent != Agent::Gemini && !self.is_cursor
    }
}
