//! What each agent sends to a hook, read into one shape.

use camino::Utf8PathBuf;
use serde_json::Value;

use super::patch;
use super::programs::{Dialect, Name, sender};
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
pub struct HookCall {
    /// The agent that `hook` was given.
    pub called_as: Name,
    /// The agent that sent it. Others run Claude's hooks too.
    pub agent: Name,
    pub(super) dialect: &'static dyn Dialect,
    /// The session's name on the board.
    pub actor: String,
    /// The size of the model's context, for an agent that does not say when it compacts that.
    pub context_tokens: Option<u64>,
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

fn write_kind(tool: &str, input: &Value) -> WriteKind {
    if tool == "Delete" {
        return WriteKind::Delete;
    }
    let field = |value: &Value, keys: &[&str]| {
        keys.iter().find_map(|key| value[key].as_str()).map(str::to_owned)
    };
    if let Some(content) = field(input, &["content", "contents", "file_text"]) {
        return WriteKind::Whole(content);
    }
    let replacement = |edit: &Value| {
        let is_all = edit["replace_all"] == true || edit["allow_multiple"] == true;
        let old = field(edit, &["old_string", "old_str"])?;
        Some((old, field(edit, &["new_string", "new_str"])?, is_all))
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
        // With some models, Copilot's input is a bare patch.
        "apply_patch" | "Edit" | "Write" if let Some(patch) = input.as_str() => {
            (None, patch::writes(patch))
        }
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

fn moment(dialect: &dyn Dialect, event: &str, payload: &Value) -> Moment {
    let is_aborted = text(payload, &["status"]).is_some_and(|status| status != "completed");
    let was_reminded = payload["stop_hook_active"] == true;
    let is_interrupt = payload["is_interrupt"] == true;
    match event.to_ascii_lowercase().as_str() {
        "sessionstart" | "subagentstart" => Moment::Start,
        // With the trigger `auto`, Gemini sends this before every request, and seldom compacts.
        "precompress" if payload["trigger"] != "auto" => Moment::Compacting,
        "precompact" => Moment::Compacting,
        "beforeagent" => Moment::Prompt,
        "pretooluse" | "beforetool" => Moment::BeforeTool,
        "posttooluse" | "aftertool" => Moment::AfterTool(dialect.tool_result(payload)),
        "posttoolusefailure" if !is_interrupt => Moment::AfterTool(ToolResult::Failed),
        "stop" | "afteragent" if !was_reminded && !is_aborted => Moment::Stop,
        _ => Moment::Other,
    }
}

impl HookCall {
    pub fn parse(called_as: Name, bytes: &[u8]) -> Result<Self> {
        let invalid = |problem: String| Error::new(Code::InvalidInput, problem);
        let json = String::from_utf8_lossy(bytes);
        let payload: Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| invalid(format!("the payload is not JSON: {error}")))?;
        let event = text(&payload, &["hook_event_name"])
            .ok_or_else(|| invalid("the payload has no hook_event_name".into()))?;
        let (agent, dialect) = sender(called_as, &payload)
            .ok_or_else(|| invalid(format!("{called_as} has no hooks")))?;
        let mut moment = moment(dialect, event, &payload);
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
        let can_tell = matches!(moment, Moment::Prompt | Moment::AfterTool(_));
        Ok(Self {
            called_as,
            agent,
            dialect,
            actor: format!("{}:{session}", dialect.actor()).trim_end_matches(':').to_owned(),
            context_tokens: can_tell.then(|| dialect.context_tokens(&payload)).flatten(),
            event: event.into(),
            moment,
            session: format!("{session}/{subagent}"),
            cwd: cwd.into_iter().chain(tool_dir).collect(),
            act: tool_act,
        })
    }
}
