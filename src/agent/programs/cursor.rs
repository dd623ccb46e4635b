//! Cursor. It runs Claude's hooks, but expects replies in a format of its own.

use serde_json::{Value, json};

use super::dialect::Dialect;
use crate::ops::drift::ToolResult;

pub struct Cursor;

pub fn has_sent(payload: &Value) -> bool {
    !payload["cursor_version"].is_null()
}

impl Dialect for Cursor {
    fn actor(&self) -> &'static str {
        "cursor"
    }

    /// A failure has an event of its own.
    fn tool_result(&self, _: &Value) -> ToolResult {
        ToolResult::Succeeded
    }

    fn takes_context_before_tool(&self) -> bool {
        false
    }

    fn add_context(&self, _: &str, context: &str) -> Value {
        json!({ "additional_context": context })
    }

    fn deny(&self, _: &str, reason: &str) -> Value {
        json!({"permission": "deny", "agent_message": reason, "user_message": reason})
    }

    fn keep_working(&self, reason: &str) -> Value {
        json!({ "followup_message": reason })
    }
}
