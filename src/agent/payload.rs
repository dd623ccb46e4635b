//! What each agent sends to a hook, read into one shape.

use camino::Utf8PathBuf;

use serde_json::Value;

use super::{Agent, patch};
use crate::error::{Code, Error, Result};
use crate::model::{limits, token};
use crate::ops::drift::{FileWrite, ToolResult, ToolUse, WriteKind};

/// Bytes in a path.
const PATH: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Start,
    /// The context is about to be compacted, and no start will follow.
    Compacting,
    Prompt,
    BeforeTool,
    AfterTool(ToolResult),
    Stop,
    Other,
}

#[derive(Debug)]
pub struct Call {
    pub agent: Agent,
    /// Cursor runs Claude's hooks, and speaks its own dialect to them.
    pub is_cursor: bool,
    pub event: String,
    pub moment: Moment,
    pub session: String,
    pub cwd: Utf8PathBuf,
    /// Its paths are as the agent gave them.
    pub act: ToolUse<Utf8PathBuf>,
}

fn text<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| value[key].as_str().filter(|text| !text.is_empty()))
}

/// How a tool ended, for agents that use one event for both outcomes.
fn ending(response: &Value) -> ToolResult {
    let output =
        response.as_str().or(text(response, &["llmContent", "output"])).unwrap_or_default();
    let stated = output.lines().rev().find_map(|line| {
        let marks = ["Exit Code: ", "Exit code: ", "Process exited with code "];
        marks
            .iter()
            .find_map(|mark| line.strip_prefix(mark)?.split('<').next()?.trim().parse::<i64>().ok())
    });
    match response["exit_code"].as_i64().or(response["exitCode"].as_i64()).or(stated) {
        Some(0) => ToolResult::Succeeded,
        Some(_) => ToolResult::Failed,
        None if !response["error"].is_null() => ToolResult::Failed,
        None => ToolResult::Unknown,
    }
}

fn write_kind(tool: &str, input: &Value) -> WriteKind {
    let replacement = |edit: &Value| {
        let is_all = edit["replace_all"] == true || edit["allow_multiple"] == true;
        Some((edit["old_string"].as_str()?.into(), edit["new_string"].as_str()?.into(), is_all))
    };
    let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    match input["content"].as_str().or(input["contents"].as_str()) {
        _ if tool == "Delete" => WriteKind::Delete,
        Some(content) => WriteKind::Whole(content.into()),
        None => edits
            .iter()
            .map(replacement)
            .collect::<Option<_>>()
            .map_or(WriteKind::Unknown, WriteKind::Replace),
    }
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

impl Call {
    pub fn parse(agent: Agent, bytes: &[u8]) -> Result<Self> {
        let invalid = |problem: String| Error::new(Code::InvalidInput, problem);
        let json = String::from_utf8_lossy(bytes);
        let payload: Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| invalid(format!("the payload is not JSON: {error}")))?;
        let event = text(&payload, &["hook_event_name"])
            .ok_or_else(|| invalid("the payload has no hook_event_name".into()))?;
        let is_cursor = !payload["cursor_version"].is_null();
        let is_aborted = text(&payload, &["status"]).is_some_and(|status| status != "completed");
        let mut moment = match event.to_ascii_lowercase().as_str() {
            "sessionstart" | "subagentstart" => Moment::Start,
            "precompress" => Moment::Compacting,
            "beforeagent" => Moment::Prompt,
            "pretooluse" | "beforetool" => Moment::BeforeTool,
            "posttooluse" if agent == Agent::Claude => Moment::AfterTool(ToolResult::Succeeded),
            "posttooluse" | "aftertool" => Moment::AfterTool(ending(&payload["tool_response"])),
            "posttoolusefailure" if payload["is_interrupt"] != true => {
                Moment::AfterTool(ToolResult::Failed)
            }
            "stop" | "afteragent" if payload["stop_hook_active"] != true && !is_aborted => {
                Moment::Stop
            }
            _ => Moment::Other,
        };
        let input = &payload["tool_input"];
        let mut tool_act = ToolUse::default();
        if matches!(moment, Moment::BeforeTool | Moment::AfterTool(_)) {
            match act(text(&payload, &["tool_name"]).unwrap_or_default(), input)? {
                Some(act) => tool_act = act,
                None => moment = Moment::Other,
            }
        }
        let cwd = text(&payload, &["cwd"]).or(payload["workspace_roots"][0].as_str());
        let below = text(input, &["dir_path", "workdir", "working_directory"]);
        limits::entries("files", tool_act.writes.len())?;
        let written = tool_act.writes.iter().map(|write| write.path.as_str());
        if written.chain(cwd).chain(below).any(|path| path.len() > PATH) {
            return Err(limits::too_large("path", PATH));
        }
        let [session, subagent] = [&["session_id", "conversation_id"][..], &["agent_id"]]
            .map(|keys| text(&payload, keys).unwrap_or_default());
        Ok(Self {
            agent,
            is_cursor,
            event: event.into(),
            moment,
            session: format!("{session}/{subagent}"),
            cwd: cwd.into_iter().chain(below).collect(),
            act: tool_act,
        })
    }

    /// Whether the agent can put a question to a person.
    pub fn prompts(&self) -> bool {
        self.agent == Agent::Claude && !self.is_cursor
    }

    /// Whether text reaches the model from before a tool that goes on to run.
    pub fn hears_before_tool(&self) -> bool {
        self.agent != Agent::Gemini && !self.is_cursor
    }
}
