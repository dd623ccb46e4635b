//! How an agent's hooks differ from the others'. The defaults are in Claude's format.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::{Value, json};

use crate::ops::drift::ToolResult;

/// How much of a transcript is searched. One record may hold all that a command printed.
const TRANSCRIPT_BYTES: u64 = 4 << 20;

pub trait Dialect: Sync {
    /// Its sessions are `ACTOR:ID` on the board.
    fn actor(&self) -> &'static str;

    /// Its own file of hooks, if it also runs Claude's.
    fn own_hooks(&self) -> Option<&'static str> {
        None
    }

    /// How a tool ended, from the payload that follows it.
    fn tool_result(&self, payload: &Value) -> ToolResult;

    /// The size of the model's context, if no event says that it was compacted.
    fn context_tokens(&self, _payload: &Value) -> Option<u64> {
        None
    }

    /// Whether it can put a question to a person.
    fn can_ask_user(&self) -> bool {
        false
    }

    /// Whether it passes our text to its model when we let a tool run.
    fn takes_context_before_tool(&self) -> bool {
        true
    }

    fn add_context(&self, event: &str, context: &str) -> Value {
        hook_specific(event, json!({ "additionalContext": context }))
    }

    fn deny(&self, event: &str, reason: &str) -> Value {
        let fields = json!({"permissionDecision": "deny", "permissionDecisionReason": reason});
        hook_specific(event, fields)
    }

    /// Refuses a stop.
    fn keep_working(&self, reason: &str) -> Value {
        json!({"decision": "block", "reason": reason})
    }
}

pub fn hook_specific(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({ "hookSpecificOutput": fields })
}

/// The end of the session's transcript, which has one record of JSON on each line.
pub fn transcript_end(payload: &Value) -> Option<String> {
    let path = Some(Path::new(payload["transcript_path"].as_str()?)).filter(|it| it.is_file())?;
    let mut file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(TRANSCRIPT_BYTES))).ok()?;
    let mut bytes = Vec::new();
    file.take(TRANSCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
