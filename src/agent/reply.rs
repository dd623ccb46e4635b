//! A hook's answer, in each agent's format. It is never `allow`, which would make the agent skip
//! its own permission prompt.

use serde_json::{Value, json};

use super::Agent;
use super::payload::HookCall;
use crate::guard::{CheckFinding, explain};
use crate::model::drift::Mode;
use crate::model::text::cut;

/// No agent truncates a text of this length.
const MAX_TEXT_BYTES: usize = 8000;

/// What to tell the agent, collected from every worktree that its call concerns.
#[derive(Default)]
pub struct HookReply {
    /// The findings that stop the tool.
    pub stopping: Vec<CheckFinding>,
    /// Text for the model to read.
    pub context: Vec<String>,
    /// Why the agent should not stop yet.
    pub reminder: Option<String>,
}

impl HookReply {
    pub fn render(self, call: &HookCall) -> Option<Value> {
        if let Some(reason) = &self.reminder {
            return Some(keep_working(call, reason));
        }
        let context = cut(&self.context.join("\n\n"), MAX_TEXT_BYTES);
        let Some(strictest) = self.stopping.iter().max_by_key(|finding| finding.mode) else {
            return (!context.is_empty()).then(|| add_context(call, &context));
        };
        let findings = explain(&self.stopping).join("\n");
        let opening = match strictest.mode {
            Mode::Ask if call.can_ask_user() => return Some(ask_user(call, &findings, &context)),
            Mode::Ask => format!(
                "git board needs the user's approval for this, which they give with \
                 `git board waive {} --reason TEXT`:",
                strictest.check
            ),
            _ => "git board stopped this:".into(),
        };
        let reason = format!("{opening}\n{findings}\n{context}");
        Some(deny(call, &cut(reason.trim_end(), MAX_TEXT_BYTES)))
    }
}

fn hook_specific(call: &HookCall, mut fields: Value) -> Value {
    fields["hookEventName"] = call.event.as_str().into();
    json!({ "hookSpecificOutput": fields })
}

fn keep_working(call: &HookCall, reason: &str) -> Value {
    match call.agent {
        _ if call.is_cursor => json!({ "followup_message": reason }),
        Agent::Gemini => json!({"decision": "deny", "reason": reason}),
        Agent::Claude | Agent::Codex => json!({"decision": "block", "reason": reason}),
    }
}

fn add_context(call: &HookCall, context: &str) -> Value {
    if call.is_cursor {
        json!({ "additional_context": context })
    } else {
        hook_specific(call, json!({ "additionalContext": context }))
    }
}

fn ask_user(call: &HookCall, findings: &str, context: &str) -> Value {
    let reason = cut(&format!("git board asks for approval:\n{findings}"), MAX_TEXT_BYTES);
    let mut fields = json!({"permissionDecision": "ask", "permissionDecisionReason": reason});
    if !context.is_empty() {
        fields["additionalContext"] = context.into();
    }
    hook_specific(call, fields)
}

fn deny(call: &HookCall, reason: &str) -> Value {
    match call.agent {
        _ if call.is_cursor => {
            json!({"permission": "deny", "agent_message": reason, "user_message": reason})
        }
        Agent::Gemini => json!({"decision": "deny", "reason": reason}),
        Agent::Claude | Agent::Codex => {
            let fields = json!({"permissionDecision": "deny", "permissionDecisionReason": reason});
            hook_specific(call, fields)
        }
    }
}
